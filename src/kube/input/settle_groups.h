#pragma once

#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// For when all input has been read. It turns HyperNodes into labels of the nodes, and supposes the
// missing PodGroups that running pods show to exist. Returns what it has supposed, and the rules of
// the groups that berth does not evaluate.
std::vector<Unchecked> settle_groups(Inventory& inventory);

}  // namespace berth::kube
