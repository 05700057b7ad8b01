#pragma once

#include "kube/admission/ownership.h"

namespace berth::kube {

// Gives each workload the number of replicas that it will come to want: the running count if it
// states none, within the bounds of its autoscaler.
void settle_replicas(Cluster& cluster, const OwnedPods& owned);

}  // namespace berth::kube
