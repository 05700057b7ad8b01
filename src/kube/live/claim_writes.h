#pragma once

#include "kube/cluster/pod_claims.h"
#include "kube/live/writes.h"

// The calls by which a scheduler changes device claims.

namespace berth::kube {

// A claim as the API server has it.
struct StoredClaim {
  ResourceClaim claim;
  std::string version;
};

// It takes effect only on one version of one claim.
struct ClaimWrite {
  Call call;
  // If this is set, `call` only reads the claim, and this makes the write of what it has read.
  // Throws InputError.
  std::function<Call(std::string_view)> sequel;
};

// The claim's status.allocation, with the configuration that its classes have now.
std::string allocation_json(const ResourceClaim& claim, const Cluster& cluster);

// `api` is the version of the API to write in.
ClaimWrite create_claim(std::string_view api, const ResourceClaim& claim);
ClaimWrite delete_claim(std::string_view api, const StoredClaim& stored);
// Adds or removes the finalizer.
ClaimWrite protect_claim(std::string_view api, const StoredClaim& stored, bool is_protected);
ClaimWrite allocate_claim(std::string_view api, const StoredClaim& stored,
                          std::string_view allocation, std::span<const Consumer> consumers);
ClaimWrite deallocate_claim(std::string_view api, const StoredClaim& stored);
ClaimWrite change_consumers(std::string_view api, const StoredClaim& stored,
                            std::vector<Consumer> added, std::vector<Consumer> removed);

// Tells the kubelet which claim has the pod's extended resources. Without a name, that none has.
Call extended_claim_call(const PodRef& pod, std::string_view version, const Symbol& claim,
                         std::span<const ExtendedClaim::Mapping> mappings);

}  // namespace berth::kube
