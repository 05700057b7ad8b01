#include "kube/analysis/fate.h"

#include <absl/container/flat_hash_map.h>

#include "kube/admission/kubelet.h"
#include "kube/admission/startup.h"

namespace berth::kube {
namespace {

Outcome fate_without_scheduler(Scenario& scenario, PodId id) {
  const Cluster& cluster = scenario.cluster();
  const Pod& pod = cluster.pod(id);
  if (pod.phase == Phase::kNew) return {id, Status::kRefused};
  if (pod.is_finished()) {
    const std::string& said = pod.failure->message;
    return {id, Status::kRejected, {}, Symbol(said.empty() ? "it is preempted for good" : said)};
  }
  const std::optional<HostId> host = cluster.host_of(id);
  if (!host) return {id};
  Outcome fate{id, Status::kScheduled, host};
  if (pod.phase != Phase::kPending) return fate;
  if (const std::optional<Verdict> verdict = check_os(pod, cluster.node(*host))) {
    fate.message = Symbol(verdict->message);
  } else if (const auto why = why_not_start(scenario.engine().view(), id, *host)) {
    fate.message = Symbol(*why);
  }
  return fate;
}

}  // namespace

std::vector<Outcome> fates_of(Scenario& scenario, std::span<const PodId> pods,
                              std::span<const Outcome> outcomes) {
  absl::flat_hash_map<PodId, const Outcome*> last;
  for (const PodId id : pods) last[id] = nullptr;
  for (const Outcome& outcome : outcomes) {
    if (const auto found = last.find(outcome.pod); found != last.end()) found->second = &outcome;
  }
  const Cluster& cluster = scenario.cluster();
  std::vector<Outcome> fates;
  fates.reserve(pods.size());
  for (const PodId id : pods) {
    const Outcome* outcome = last[id];
    const bool stands = outcome != nullptr && outcome->host == cluster.host_of(id);
    fates.push_back(stands ? *outcome : fate_without_scheduler(scenario, id));
  }
  return fates;
}

}  // namespace berth::kube
