#include "kube/live/reporter.h"

#include <fmt/core.h>

#include "base/intern.h"
#include "base/log.h"

namespace berth::kube {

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

void Reporter::fail(const SharedPendingPod& pending, Verdict verdict) {
  // The API server forgets an event after an hour.
  constexpr std::chrono::minutes kRepeatAfter{30};
  // An extender may give each of thousands of nodes a reason of its own.
  constexpr std::size_t kLongestMessage = 32'768;
  verdict.message = shortened(std::move(verdict.message), kLongestMessage);
  const Interned<Verdict> fresh = intern(std::move(verdict));
  const bool is_news = std::exchange(pending->status.unscheduled, fresh) != fresh;
  if (is_news || !pending->last_event || now_() > *pending->last_event + kRepeatAfter) {
    pending->last_event = now_();
    announce({Event::Reason::kFailedScheduling, pending->ref, pending->scheduler, fresh->message});
  }
  pending->status.observed_generation = pending->ref.generation;
  pending->is_unreported = true;
  report(pending);
}

// A report names the version that it replaces, so it cannot land on a pod that has been bound
// since.
void Reporter::report(const SharedPendingPod& pending) {
  const auto is_due = [pending] {
    if (pending->has_left || pending->reported_over == pending->version) return false;
    if (pending->status == pending->shown) pending->is_unreported = false;
    return pending->is_unreported;
  };
  if (pending->is_reporting || !is_due()) return;
  pending->is_reporting = true;
  const auto sent = std::make_shared<std::pair<std::string, PodStatus>>();
  const auto compose = [=]() -> std::optional<Call> {
    pending->is_reporting = is_due();
    if (!pending->is_reporting) return std::nullopt;
    *sent = {pending->version, pending->status};
    return status_call(pending->ref, pending->version, pending->shown, pending->status);
  };
  const auto done = [=, this](const http::Response& response) {
    const bool is_outdated = response.status == 409 || response.status == 404;
    // An admission webhook may have undone the change, and then no new version is coming.
    if (is_outdated || (succeeded(response) && version_in(response) != sent->first)) {
      pending->reported_over = sent->first;
    }
    if (succeeded(response) && pending->status == sent->second) pending->is_unreported = false;
    if (succeeded(response) || is_outdated) return resume(pending);
    retry(pending, response);
  };
  outbox_.post(Outbox::Lane::kStatus, {compose, done});
}

void Reporter::resume(const SharedPendingPod& pending) {
  pending->is_reporting = false;
  report(pending);
}

void Reporter::retry(const SharedPendingPod& pending, const http::Response& response) {
  const bool is_refused = response.status / 100 == 4;
  log(is_refused ? LogLevel::kWarning : LogLevel::kDebug,
      fmt::format("cannot set the status of {}: {}", pending->ref.name.str(),
                  complaint_of(response)));
  outbox_.after(std::chrono::seconds(is_refused ? 30 : 1), [=, this] { resume(pending); });
}

}  // namespace berth::kube
