#pragma once

#include "kube/cluster/cluster.h"

namespace berth::kube {

// Gives each node a label for each tier of the HyperNodes above it, and adds those labels to the
// catalog as TopologyLevels. Throws InputError for a pattern that is no regular expression.
void label_by_hyper_nodes(Inventory& inventory);

}  // namespace berth::kube
