#include "kube/live/group_reporter.h"

#include <fmt/core.h>

#include "base/log.h"
#include "kube/cluster/group_standing.h"
#include "kube/live/writes.h"

namespace berth::kube {

void GroupReporter::notice(const Name& group) {
  if (cluster_.members_of(group).empty()) {
    records_.erase(group);
    due_.erase(group);
  } else {
    due_.insert(group);
  }
}

void GroupReporter::fail(const Name& group, const std::string& message) {
  // The API's limit for a condition.
  constexpr std::size_t kLongestMessage = 32'768;
  records_[group].failure = Symbol(shortened(message, kLongestMessage));
  due_.insert(group);
}

void GroupReporter::report() {
  for (const Name& name : std::exchange(due_, {})) {
    const auto* group = cluster_.catalog().find<PodGroup>(name);
    // A Workload has no status.
    if (group == nullptr || !group->entries.contains({})) continue;
    Record& record = records_[name];
    if (record.is_sending) continue;
    const std::optional<PodGroup::Status> status = status_of(*group, record);
    if (!status || (record.uid == group->uid && record.sent == *status)) continue;
    record.uid = group->uid;
    record.sent = *status;
    record.is_sending = *status != group->status;
    if (record.is_sending) send(*group, *status);
  }
}

// Members that have succeeded are not in the books, so a group that has shrunk gets no new status.
std::optional<PodGroup::Status> GroupReporter::status_of(const PodGroup& group,
                                                         const Record& record) const {
  bool is_ours = false;
  std::int64_t bound = 0;
  std::int64_t running = 0;
  std::int64_t unbound = 0;
  for (const PodId id : cluster_.members_of(group.key())) {
    const Pod& pod = cluster_.pod(id);
    is_ours |= config_.profile_for(pod) != nullptr;
    bound += is_placed(pod) && !pod.assumed ? 1 : 0;
    running += is_placed(pod) && pod.phase == Phase::kRunning ? 1 : 0;
    unbound += pod.is_waiting() || pod.assumed ? 1 : 0;
  }
  if (!is_ours) return std::nullopt;
  const std::int64_t least = std::max<std::int64_t>(group.entries.at({})->min_count.value_or(1), 1);
  const Symbol& phase = group.status.phase;
  if (group.dialect == GroupDialect::kNative) {
    if (phase == "True") return std::nullopt;
    if (bound >= least) return {{Symbol("True")}};
    if (record.failure.empty()) return std::nullopt;
    return {{Symbol("False"), record.failure}};
  }
  if (phase == "Finished" || phase == "Failed" || (bound < least && unbound == 0)) {
    return std::nullopt;
  }
  const char* next = bound >= least ? "Scheduling" : "Pending";
  return {{Symbol(running >= least ? "Running" : next), {}, running}};
}

void GroupReporter::send(const PodGroup& group, const PodGroup::Status& status) {
  const auto done = [this, key = group.key(), name = group.name](const http::Response& response) {
    // One that is not found has gone, or its definition has no status.
    if (succeeded(response) || response.status == 404) return resume(key, /*has_failed=*/false);
    const bool is_refused = response.status / 100 == 4;
    log(is_refused ? LogLevel::kWarning : LogLevel::kDebug,
        fmt::format("cannot set the status of {}: {}", reference_to("PodGroup", name),
                    complaint_of(response)));
    outbox_.after(std::chrono::seconds(is_refused ? 30 : 1),
                  [this, key] { resume(key, /*has_failed=*/true); });
  };
  outbox_.post(Outbox::Lane::kStatus,
               {[call = group_status_call(group, status)] { return call; }, done});
}

void GroupReporter::resume(const Name& group, bool has_failed) {
  const auto found = records_.find(group);
  if (found == records_.end()) return;
  found->second.is_sending = false;
  if (has_failed) found->second.sent = {};
  due_.insert(group);
}

}  // namespace berth::kube
