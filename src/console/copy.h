#pragma once

#include "kube/cluster/cluster.h"
#include "kube/scheduler/config.h"

// A question admits pods and expands workloads in books of its own, so that the objects stay as
// they were read for the next question.

namespace berth::console {

kube::Inventory copy_of(const kube::Inventory& inventory);
kube::Inventory inventory_of(const kube::Cluster& cluster);
// The rest of a configuration is for a running scheduler.
kube::Config profiles_of(const kube::Config& config);

}  // namespace berth::console
