#pragma once

#include <optional>
#include <string>

#include "kube/model/policy.h"

namespace berth::kube {

// Gives containers the requests and limits that they lack.
void apply_defaults(const LimitRange& range, PodSpec& spec);
// The API server's message, if the pod is out of the range's bounds.
std::optional<std::string> check_bounds(const LimitRange& range, const PodSpec& spec);

}  // namespace berth::kube
