#pragma once

#include <string>

#include "document/value.h"

namespace berth::kube {

// The `objects` of an OpenShift Template as JSON, with the defaults of its parameters filled in.
// Throws InputError if that takes a value that the Template does not have.
std::string process_template(Value object);

}  // namespace berth::kube
