#pragma once

#include <span>

#include "kube/analysis/fix.h"
#include "kube/cluster/cluster.h"

// Cures for what stops a pod before the scheduler's filters, or after them. Each is about
// `fix.pod`, and returns false if it has nothing to offer.

namespace berth::kube {

// Of replicas that a quota has refused.
bool request_within_quota(Cluster& cluster, std::span<const PodId> replicas, Fix& fix);
bool raise_quota(Cluster& cluster, std::span<const PodId> replicas, Fix& fix);

// For the replicas' claims that have no class. The alternative takes the second class there is.
bool give_claims_a_class(const Cluster& cluster, std::span<const PodId> replicas, Fix& fix);

// Of a pod that has a node, but does not start on it.
bool leave_to_scheduler(const Cluster& cluster, Fix& fix);

}  // namespace berth::kube
