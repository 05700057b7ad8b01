#pragma once

#include <string>

#include "kube/scheduler/engine.h"

namespace berth::kube {

// Why preemption, in the decision about a waiting pod, takes these victims and no others. It leaves
// the books as they were.
std::string why_these_victims(Cluster& cluster, Engine& engine, PodId id, const Decision& decision);

}  // namespace berth::kube
