#pragma once

#include "kube/admission/replicator.h"
#include "kube/analysis/what_if/simulation.h"
#include "kube/analysis/what_if/slice_copies.h"

namespace berth::kube::what_if {

// Adds nodes that are as one of the cluster's was when it joined. Each has its own name, also in
// its labels, has its own devices, and runs the DaemonSets' pods and the static pods that it would.
class NodeCopier {
 public:
  NodeCopier(Simulation& simulation, HostId original);

  struct Copies {
    std::vector<HostId> hosts;
    // The DaemonSets that get no pod onto the last of them.
    std::vector<Stranded> unfit_daemons;
  };
  Copies add(std::int64_t count);

 private:
  HostId add_node(const Symbol& name);

  Simulation& simulation_;
  Cluster& cluster_;
  Node model_;
  SliceCopier slices_;
  std::vector<std::pair<std::string, Replicator>> daemon_sets_;
  // The original's static pods, and those of DaemonSets that the input lacks.
  std::vector<Pod> fixtures_;
};

}  // namespace berth::kube::what_if
