#pragma once

#include <span>
#include <vector>

#include "kube/cluster/cluster.h"
#include "kube/input/custom_role.h"

namespace berth::kube {

// An operator reaches its pods through objects of its own, which the input may lack. This finds the
// pods that run for each role, makes the role's workload in the catalog the controller of their
// controllers, and lets it go by what they show. Returns how many pods each role has.
std::vector<std::int64_t> join_running_pods(std::span<const CustomRole> roles,
                                            Inventory& inventory);

}  // namespace berth::kube
