#pragma once

#include "kube/cluster/cluster.h"

// What the API server and the volume controllers do for new claims.

namespace berth::kube {

// The CSI driver that makes the class's volumes. Empty if its provisioner does not seem to be one.
Symbol driver_behind(const Catalog& catalog, const StorageClass& storage_class);

// Gives it the default class and, unless its class waits for a pod, a free volume that suits it.
// One that a LimitRange or a quota does not allow gets its `refusal` instead.
void add_claim(Cluster& cluster, Claim claim);
// The same for the claims that were read from manifests.
void settle_new_claims(Cluster& cluster);
// Provisions the volumes for many nodes that have waited for this pod, which is now scheduled.
// Where the cluster's storage is unknown, it also selects the pod's node for its other claims.
void provision_shared_claims(Cluster& cluster, const Pod& pod);
// A claim for one node keeps its pods to the node that was selected for it, until its volume is
// made. This makes that for the pod's new claims, where the class shows how far it will reach.
// Returns whether there was any.
bool provision_selected_claims(Cluster& cluster, const Pod& pod);
// The same for a pod that has started. Its node's driver shows how far the volumes reach.
void provision_claims_in_use(Cluster& cluster, const Pod& pod);
// The refusal of one of the pod's claims, if any has one.
Symbol claim_refusal(const Catalog& catalog, const Pod& pod);
// A new claim for each generic ephemeral volume of the pod.
void add_ephemeral_claims(Cluster& cluster, const Pod& pod);

}  // namespace berth::kube
