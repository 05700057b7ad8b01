#include "openstack/nova_live/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "openstack/nova/report.h"

namespace berth::nova {
namespace {

constexpr std::size_t kMostEntries = 10'000;
constexpr std::size_t kMostBytes = std::size_t{64} << 20;

std::string entry_as_json(const CallRecord& call, const Scenario& scenario, const Plan& plan) {
  using std::chrono::system_clock;
  Writer out;
  out.begin_object().field("time",
                           to_string(Timestamp{system_clock::to_time_t(system_clock::now())}));
  out.field("request_id", call.request_id)
      .field_or_null("global_request_id", call.global_request_id);
  out.field("project_id", call.project_id).field("flavor", call.flavor);
  out.array("instances", call.instances).field("outcome", call.outcome);
  out.field("message", call.message).field("seconds", call.seconds);
  out.field_or_null("last_step", plan.last_step);
  out.field("placement_query", plan.query.groups.empty() ? "" : describe(plan.query));
  placement::write_steps(out, "steps", plan.steps);
  out.array("best", plan.best, [&](const Ranking::Place& place) {
    out.begin_object().field("node", scenario.host(place.node).hypervisor_hostname);
    out.field("weight", place.weight).end_object();
  });
  out.array("refused", plan.refused, [&](const Shortlist::NearMiss& miss) {
    out.begin_object().field("node", scenario.host(miss.node).hypervisor_hostname);
    out.key("fails").object([&] {
      for (const auto& [check, comparison] : miss.objections) out.field(check, comparison);
    });
    out.end_object();
  });
  write_plan_fields(out, scenario, plan);
  return out.end_object().take();
}

}  // namespace

Journal::Journal(const std::string& path) : path_(path) {
  if (path.empty()) return;
  file_.open(path, std::ios::app);
  if (!file_) throw InputError(fmt::format("cannot append to {}: {}", path, std::strerror(errno)));
}

void Journal::record(const CallRecord& call, const Scenario& scenario, const Plan& plan) {
  std::string json = entry_as_json(call, scenario, plan);
  json.shrink_to_fit();
  const std::lock_guard lock(mutex_);
  // In one write, so that a process that is killed leaves no half line. A full disk ends only the
  // file.
  if (file_.is_open() && !(file_ << json + '\n' << std::flush)) {
    log(LogLevel::kError,
        fmt::format("cannot write {}, so it ends here: {}", path_, std::strerror(errno)));
    file_.close();
  }
  bytes_ += json.size();
  entries_.push_back({call, std::move(json)});
  while (entries_.size() > kMostEntries || bytes_ > kMostBytes) {
    bytes_ -= entries_.front().json.size();
    entries_.pop_front();
  }
}

std::string Journal::recent(const std::string& request, const std::string& instance) const {
  std::string text = R"({"decisions":[)";
  const char* separator = "\n";
  const std::lock_guard lock(mutex_);
  for (const auto& [call, json] : entries_) {
    if (!request.empty() && request != call.request_id && request != call.global_request_id) {
      continue;
    }
    if (!instance.empty() && std::ranges::count(call.instances, instance) == 0) continue;
    text.append(std::exchange(separator, ",\n")).append(json);
  }
  return text.append("\n]}\n");
}

}  // namespace berth::nova
