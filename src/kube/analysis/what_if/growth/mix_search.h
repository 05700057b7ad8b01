#pragma once

#include "kube/analysis/what_if/growth/fitting.h"

namespace berth::kube::what_if {

struct FoundMix {
  // With it the scheduler places all pods that further nodes can help.
  Mix mix;
  // No nodes for less can hold those pods, however they are packed.
  double lower_bound = 0;
  // Whether every cheaper mix has been ruled out.
  bool is_cheapest = false;
};

// It improves on its first mix until Fitting::effort() reaches `most_effort`. If there is only one
// offer, it goes on in any case until one node fewer is too few.
FoundMix search_mix(Fitting& fitting, const NodeDemand& demand, const Market& market,
                    std::span<const Offer> offers, std::int64_t most_effort);

}  // namespace berth::kube::what_if
