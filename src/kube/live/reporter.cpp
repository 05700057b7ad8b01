#include "kube/live/reporter.h"

#include <fmt/core.h>

#include "base/intern.h"
#include "base/log.h"

namespace berth::kube {
namespace {

// Empty if the answer is not an object of the API.
std::string version_in(const http::Response& response) try {
  JsonParser parser;
  return std::string(parser.parse(response.body)["metadata"]["resourceVersion"].string());
} catch (const InputError&) {
  return "";
}

}  // namespace

void Reporter::announce(Event event) {
  constexpr std::size_t kMostWaiting = 16'384;
  if (outbox_.waiting(Outbox::Lane::kEvent) >= kMostWaiting) {
    outbox_.drop_oldest(Outbox::Lane::kEvent);
    meters_.events_lost({}, 1);
  }
  outbox_.post(Outbox::Lane::kEvent,
               {[this, kept = std::move(event)] { return event_call(kept, instance_); },
                [this](const http::Response& response) {
                  if (succeeded(response)) return;
                  meters_.events_lost({}, 1);
                  log(LogLevel::kDebug, "an event is lost: " + complaint_of(response));
                }});
}

void Reporter::fail(const SharedApplicant& applicant, Verdict verdict) {
  // The API server forgets an event after an hour.
  constexpr std::chrono::minutes kRepeatAfter{30};
  const Interned<Verdict> fresh = intern(std::move(verdict));
  const bool is_news = std::exchange(applicant->status.unscheduled, fresh) != fresh;
  if (is_news || !applicant->last_event || Clock::now() > *applicant->last_event + kRepeatAfter) {
    applicant->last_event = Clock::now();
    announce(
        {Event::Reason::kFailedScheduling, applicant->ref, applicant->scheduler, fresh->message});
  }
  applicant->status.observed_generation = applicant->ref.generation;
  applicant->is_unreported = true;
  report(applicant);
}

// A report names the version that it replaces, so it cannot land on a pod that has been bound
// since.
void Reporter::report(const SharedApplicant& applicant) {
  const auto is_due = [applicant] {
    if (applicant->has_left || applicant->reported_over == applicant->version) return false;
    if (applicant->status == applicant->shown) applicant->is_unreported = false;
    return applicant->is_unreported;
  };
  if (applicant->is_reporting || !is_due()) return;
  applicant->is_reporting = true;
  const auto sent = std::make_shared<std::pair<std::string, PodStatus>>();
  const auto compose = [=]() -> std::optional<Call> {
    applicant->is_reporting = is_due();
    if (!applicant->is_reporting) return std::nullopt;
    *sent = {applicant->version, applicant->status};
    return status_call(applicant->ref, applicant->version, applicant->shown, applicant->status);
  };
  const auto done = [=, this](const http::Response& response) {
    const bool is_outdated = response.status == 409 || response.status == 404;
    // An admission webhook may have undone the change, and then no new version is coming.
    if (is_outdated || (succeeded(response) && version_in(response) != sent->first)) {
      applicant->reported_over = sent->first;
    }
    if (succeeded(response) && applicant->status == sent->second) applicant->is_unreported = false;
    if (succeeded(response) || is_outdated) return resume(applicant);
    retry(applicant, response);
  };
  outbox_.post(Outbox::Lane::kStatus, {compose, done});
}

void Reporter::resume(const SharedApplicant& applicant) {
  applicant->is_reporting = false;
  report(applicant);
}

void Reporter::retry(const SharedApplicant& applicant, const http::Response& response) {
  const bool is_refused = response.status / 100 == 4;
  log(is_refused ? LogLevel::kWarning : LogLevel::kDebug,
      fmt::format("cannot set the status of {}: {}", applicant->ref.name.str(),
                  complaint_of(response)));
  outbox_.after(std::chrono::seconds(is_refused ? 30 : 1), [=, this] { resume(applicant); });
}

}  // namespace berth::kube
