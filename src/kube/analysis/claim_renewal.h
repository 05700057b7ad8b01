#pragma once

#include "kube/cluster/cluster.h"

// In the books, a replacement reuses the old pod. A real replacement never has the old pod's device
// claims, so these functions take them away.

namespace berth::kube {

// The pod gives its devices back, and has no claim of its templates until it is admitted again.
void forget_claims(Cluster& cluster, PodId id);

// Takes the pod off its node, with fresh claims. Returns false if one of those is refused.
bool unbind_with_fresh_claims(Cluster& cluster, PodId id);

// `heir`, which is yet to enter the books, keeps the devices in the pod's place.
void leave_claims_to(Cluster& cluster, PodId id, const Pod& heir);

}  // namespace berth::kube
