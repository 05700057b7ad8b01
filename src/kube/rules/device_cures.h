#pragma once

#include "kube/rules/cure.h"
#include "kube/rules/reason.h"

namespace berth::kube {

// Changes the pod's claims, or the templates that they were made of, until the node can allocate
// them. It asks for fewer devices first. The alternative first accepts other devices.
bool ask_for_other_devices(const Obstacle& obstacle, Cure& cure);

}  // namespace berth::kube
