#pragma once

#include <string>
#include <vector>

#include "kube/scheduler/filtering.h"

namespace berth::kube {

// Its Ready condition is there, and is not True.
bool is_not_ready(const Node& node);

// What is wrong with the nodes rather than with the pod, a sentence each: a taint that marks a
// passing state, a resource that is there but is not handed out, or another operating system.
std::vector<std::string> node_troubles(const Verdicts& verdicts, const Pod& pod,
                                       const Cluster& cluster);

}  // namespace berth::kube
