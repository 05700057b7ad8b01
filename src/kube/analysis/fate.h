#pragma once

#include <span>

#include "kube/analysis/scenario.h"

namespace berth::kube {

// What has become of each of the pods, in books into which `outcomes` have been scheduled. Unlike
// those, it covers the pods that had a node all along, and says if one will not start there.
std::vector<Outcome> fates_of(Scenario& scenario, std::span<const PodId> pods,
                              std::span<const Outcome> outcomes);

}  // namespace berth::kube
