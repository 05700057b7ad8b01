#pragma once

#include "kube/rules/reason.h"

namespace berth::kube {

// The cure for a volume that its class made before the pod had a node, and so in the wrong place: a
// new claim of a class that waits.
bool bind_claim_late(const Obstacle& obstacle, Cure& cure);

}  // namespace berth::kube
