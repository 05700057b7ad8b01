#pragma once

#include "kube/cluster/pod_claims.h"

namespace berth::kube {

// Through a claim, or through an extended resource that a device class offers.
inline bool needs_devices(const Cluster& cluster, const Pod& pod) {
  return !pod.spec->resource_claims.empty() || !resources_from_devices(cluster, pod).empty();
}

}  // namespace berth::kube
