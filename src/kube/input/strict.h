#pragma once

#include <vector>

#include "kube/input/custom_kinds.h"
#include "kube/input/strict_fields.h"
#include "kube/model/decode.h"

// What a manifest must get right. These throw FieldError, and return a notice for each field
// that passes but that berth, or the cluster, may not evaluate.

namespace berth::kube {

// A new object of a kind that berth reads. All fields are checked only in a pod or a workload.
// `skips_spec` is for a pod whose replica has passed.
std::vector<Notice> check_manifest(const Kind& kind, Value object, bool skips_spec = false);
std::vector<Notice> check_manifest(const CustomKind& kind, Value object);

// Any other object must not be one that berth reads, with a slip in its kind or its group.
void check_other_kind(Value object);

}  // namespace berth::kube
