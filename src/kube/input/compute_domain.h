#pragma once

#include <optional>

#include "document/value.h"
#include "kube/model/device_claims.h"

namespace berth::kube {

// The template that NVIDIA's driver generates for a ComputeDomain: one channel on the pod's node.
// nullopt for any other object.
std::optional<ResourceClaimTemplate> template_of_compute_domain(Value object, const Symbol& ns);

}  // namespace berth::kube
