#pragma once

#include <string>
#include <vector>

#include "document/value.h"
#include "kube/input/api_types.h"

// Checking a manifest's fields, as the API server does under kubectl's strict validation.

namespace berth::kube {

enum class Strictness : std::uint8_t {
  kKubectl,
  // OpenShift's own templates have empty fields that no release knows, and oc lets them pass.
  kOpenShift,
};

// Something in a manifest that is no fault, but that an answer should mention.
struct Notice {
  std::string sentence;
  // If set, it holds only for a cluster that is older than this.
  std::optional<Version> unless_from;
  // If the user has set this gate, that decides instead.
  std::string_view gate;
};

// Throws FieldError for a key that no supported release knows, and for a value of the wrong type.
// Returns a notice for each field that berth does not evaluate, or that not every release has.
std::vector<Notice> check_fields(Value value, const ApiField& expected,
                                 Strictness strictness = Strictness::kKubectl,
                                 bool skips_spec = false);

}  // namespace berth::kube
