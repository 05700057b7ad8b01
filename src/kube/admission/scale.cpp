#include "kube/admission/scale.h"

#include <algorithm>
#include <set>

namespace berth::kube {
namespace {

void rescale(Cluster& cluster, Workload workload, std::int64_t replicas) {
  workload.replicas = replicas;
  cluster.put(Object(std::move(workload)));
}

}  // namespace

void settle_replicas(Cluster& cluster, const OwnedPods& owned) {
  const Catalog& catalog = cluster.catalog();
  // With an earlier version in the input, a workload has that one's count already.
  for (const auto& [workload, pods] : owned) {
    if (workload->states_replicas || workload->earlier) continue;
    const std::int64_t running = std::ranges::count_if(pods, [&](PodId id) {
      return !cluster.pod(id).is_finished() && !cluster.pod(id).is_terminating();
    });
    if (running > workload->replicas) rescale(cluster, *workload, running);
  }
  std::set<const Workload*> autoscaled;
  for (const auto& [name, autoscaler] : catalog.all<Autoscaler>()) {
    const Workload* workload = catalog.find(name.ns, autoscaler.target);
    autoscaled.insert(workload);
    // An autoscaler leaves alone what has been scaled to 0.
    if (workload == nullptr || workload->replicas == 0) continue;
    const std::int64_t bounded =
        std::clamp(workload->replicas, autoscaler.min_replicas, autoscaler.max_replicas);
    if (bounded != workload->replicas) rescale(cluster, *workload, bounded);
  }
  // `kubectl apply` resets a count that it had set, and that the manifest no longer states, to 1.
  // An autoscaler would soon raise it again to what the load needs.
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (!workload.states_replicas && workload.has_applied_replicas &&
        !autoscaled.contains(&workload)) {
      rescale(cluster, workload, 1);
    }
  }
}

}  // namespace berth::kube
