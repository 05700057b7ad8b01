#pragma once

#include "kube/analysis/scenario.h"

namespace berth::kube {

// Takes every pod that can move off its node, to be scheduled with those that wait. Those stay that
// belong to their node or are tied to it, that are terminating, or that berth cannot evaluate.
void start_from_scratch(Scenario& scenario);

}  // namespace berth::kube
