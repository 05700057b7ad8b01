#pragma once

#include "document/value.h"
#include "document/writer.h"

namespace berth::kube {

// Writes the fields of the object with those of the patch laid over them. Objects are merged field
// by field and containers by name. Anything else in the patch replaces what the object has. The
// patch may be null.
void write_merged_fields(Writer& writer, Value object, Value patch);

}  // namespace berth::kube
