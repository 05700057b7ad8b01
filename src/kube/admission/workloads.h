#pragma once

#include <vector>

#include "kube/admission/ownership.h"

namespace berth::kube {

// A manifest's effect on the pods that its workload already has.
struct Revision {
  std::string workload;
  // How many were taken away, because they are of an older template or are now too many.
  std::size_t outdated = 0;
  std::size_t surplus = 0;
};

struct Expansion {
  // Every pod, in the order of the input. A workload's new pods stand where it stood.
  std::vector<PodId> order;
  std::vector<Revision> revisions;
};

// Whether the pod has all that the workload's template states.
bool could_come_from(const Pod& pod, const Workload& workload);
// Whether the pods, which are the workload's, come from an older template than it now has.
bool has_new_template(const Cluster& cluster, const Workload& workload,
                      std::span<const PodId> pods);

// Adds the pods that the cluster's workloads lack. Throws InputError past kMaxReplicas.
Expansion expand_workloads(Cluster& cluster, OwnedPods owned);

}  // namespace berth::kube
