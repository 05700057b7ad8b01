#pragma once

#include <absl/container/inlined_vector.h>

#include "kube/cluster/cluster.h"

// How a pod finds its device claims, and which extended resources become one.

namespace berth::kube {

struct PodClaims {
  // Those of spec.resourceClaims that can be used, in order and each once.
  absl::InlinedVector<const ResourceClaim*, 2> claims;
  // Why the first of the others cannot, in kube-scheduler's words. Empty if there are no others.
  std::string fault;
};
PodClaims find_claims(const Catalog& catalog, const Pod& pod);

// The name of the claim behind an entry of the pod's spec. Empty if it needs none, and nullopt if
// its template has not become a claim yet.
std::optional<Symbol> claim_name(const Pod& pod, const PodClaim& entry);

// The claim that a scheduler has made of the pod's extended resources. Null if there is none.
const ResourceClaim* find_extended_claim(const Cluster& cluster, const Pod& pod);
// All that the pod names or owns and that exist, usable or not.
std::vector<const ResourceClaim*> all_claims_of(const Cluster& cluster, const Pod& pod);

// The pod's extended resources that some class offers.
absl::InlinedVector<ResourceName, 2> resources_from_devices(const Cluster& cluster, const Pod& pod);

inline bool asks_for_devices(const Cluster& cluster, const Pod& pod) {
  return !pod.spec->resource_claims.empty() || !resources_from_devices(cluster, pod).empty();
}

// What a scheduler makes of those that a node does not serve itself.
struct ExtendedClaim {
  // An entry of the pod's status.extendedResourceClaimStatus.requestMappings.
  struct Mapping {
    Symbol container;
    ResourceName resource;
    Symbol request;
  };

  Interned<DeviceClaimSpec> spec;
  std::vector<Mapping> mappings;
};
ExtendedClaim extended_claim_of(const Cluster& cluster, const Pod& pod,
                                std::span<const ResourceName> resources);
// The same for all that this node leaves to devices. Its spec is empty if there are none.
ExtendedClaim extended_claim_on(const Cluster& cluster, const Pod& pod, HostId host);

// A name that no claim has, of the pod's name, the stem and an ending that follows from the pod.
Name free_claim_name(const Catalog& catalog, const Pod& pod, std::string_view stem);
inline constexpr std::string_view kExtendedClaimStem = "extended-resources";

}  // namespace berth::kube
