#pragma once

#include "kube/cluster/cluster.h"

// What the API server and the volume controllers do for new claims. Where the cluster's storage is
// unknown, these do nothing.

namespace berth::kube {

// Gives it the default class and, unless its class waits for a pod, a free volume that suits it.
void add_claim(Cluster& cluster, Claim claim);
// The same for the claims that were read from manifests.
void settle_new_claims(Cluster& cluster);
// A new claim for each generic ephemeral volume of the pod.
void add_ephemeral_claims(Cluster& cluster, const Pod& pod);

}  // namespace berth::kube
