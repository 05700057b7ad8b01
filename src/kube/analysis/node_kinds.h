#pragma once

#include "kube/scheduler/filtering.h"

namespace berth::kube {

// Nodes that turn a pod down for the same reasons, those that lack least first.
struct NodeKind {
  std::vector<Reason> reasons;
  std::vector<std::pair<double, HostId>> hosts;
};

// The few that are nearest to taking the pod, the nearest first. Of those with as many reasons, one
// that has a node for each of the `stuck` replicas comes before one that has not.
std::vector<NodeKind> kinds_of_node(const Verdicts& verdicts, const Pod& pod, View& view,
                                    std::size_t stuck);

}  // namespace berth::kube
