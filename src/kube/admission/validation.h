#pragma once

#include <optional>
#include <string>

#include "kube/model/pod.h"

namespace berth::kube {

// The first thing that the API server finds invalid about a new pod's resources.
std::optional<std::string> validate_resources(const PodSpec& spec);
std::optional<std::string> validate_tolerations(const PodSpec& spec, const Features& features);

}  // namespace berth::kube
