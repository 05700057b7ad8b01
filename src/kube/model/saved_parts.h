#pragma once

#include "document/value.h"
#include "document/writer.h"
#include "kube/model/pod.h"

// The parts of a pod's spec that berth has worked out, and that no field of a Pod can state. A
// saved result keeps them under a key of the pod's own, which no API server would store.

namespace berth::kube {

inline constexpr std::string_view kSavedPartsKey = "berth";

// Writes that field, if the spec has any such part.
void write_saved_parts(Writer& writer, const PodSpec& spec);
void decode_saved_parts(Value parts, PodSpec& spec);

}  // namespace berth::kube
