#include "kube/analysis/from_scratch.h"

#include <set>

#include "kube/admission/device_claims.h"
#include "kube/analysis/ties.h"

namespace berth::kube {
namespace {

bool can_move(Scenario& scenario, PodId id) {
  const Cluster& cluster = scenario.cluster();
  const Pod& pod = cluster.pod(id);
  // A manifest that has just named its node is where it was sent.
  return pod.holds_room() && pod.origin == Origin::kCluster && !pod.is_terminating() &&
         !belongs_to_node(pod) && !is_forced(cluster.catalog(), pod) &&
         !scenario.engine().screen(pod) &&
         tie_to(scenario.engine().view(), *cluster.host_of(id), pod).empty();
}

}  // namespace

void start_from_scratch(Scenario& scenario) {
  Cluster& cluster = scenario.cluster();
  std::vector<PodId> pods;
  cluster.pods().for_each([&](PodId id, const Pod&) {
    if (can_move(scenario, id)) pods.push_back(id);
  });
  std::set<Symbol> volumes;
  for (const PodId id : pods) {
    for (const Mount& mount : *cluster.pod(id).spec->mounts) {
      const Claim* claim = cluster.catalog().claim_behind(cluster.pod(id), mount);
      if (claim != nullptr) volumes.insert(claim->volume);
    }
    unbind_pod(cluster, id);
    cluster.update(id, [](Pod& pod) {
      pod.ready.reset();
      pod.started.reset();
    });
  }
  // Their volumes would otherwise count against the limits of both nodes.
  std::vector<VolumeAttachment> stale;
  for (const auto& [name, attachment] : cluster.catalog().all<VolumeAttachment>()) {
    if (volumes.contains(attachment.volume)) stale.push_back(attachment);
  }
  for (const VolumeAttachment& attachment : stale) cluster.erase(attachment);
  scenario.queue_first(pods);
}

}  // namespace berth::kube
