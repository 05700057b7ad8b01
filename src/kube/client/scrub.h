#pragma once

#include "document/writer.h"
#include "kube/input/custom_kinds.h"
#include "kube/model/decode.h"

// What a snapshot keeps of an object: all that berth's answers need, and nothing that may be
// secret.

namespace berth::kube {

// These write the object's fields, but for its apiVersion and kind.
void write_kept_fields(Writer& writer, const Kind& kind, Value object);
void write_kept_fields(Writer& writer, const CustomKind& kind, Value object);

}  // namespace berth::kube
