#pragma once

#include <span>
#include <vector>

#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// Leaves in every pod and template what the inventory's release counts of it. Returns what that
// release passes over: for each manifest, and once for all of the cluster's own objects.
std::vector<Unchecked> follow_release(Inventory& inventory, std::span<Pod> more_pods);

}  // namespace berth::kube
