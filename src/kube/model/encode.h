#pragma once

#include "document/writer.h"
#include "kube/model/catalog.h"

// Turns values back into the API's objects, as a server would have stored them. Decoding the result
// gives a value that the books count the same.

namespace berth::kube {

// Each writes the object's fields, but for its apiVersion and kind. Only the kinds that berth
// itself makes or changes have one.
void encode(Writer& writer, const Pod& pod);
void encode(Writer& writer, const Node& node);
// Of a ReplicaSet or a ReplicationController that stands between a workload and its pods.
void encode(Writer& writer, const Workload& workload);
// A new claim that is not bound is written as a manifest, as its controller has yet to see it.
void encode(Writer& writer, const Claim& claim);
void encode(Writer& writer, const Volume& volume);
void encode(Writer& writer, const StorageClass& storage_class);
void encode(Writer& writer, const CsiNode& node);
void encode(Writer& writer, const ResourceSlice& slice);
void encode(Writer& writer, const ResourceClaim& claim);
void encode(Writer& writer, const ResourceClaimTemplate& claim_template);

// The field `resources` of a container or of a pod.
void encode_resources(Writer& writer, const Resources& resources);
// The fields `claimRef` of a volume's spec, and `phase` of its status.
void encode_claim_reference(Writer& writer, const Volume& volume);
void encode_phase(Writer& writer, const Volume& volume);

}  // namespace berth::kube
