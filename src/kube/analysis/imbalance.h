#pragma once

#include <string>

#include "kube/cluster/view.h"

namespace berth::kube {

// A spread constraint that the pods now break.
struct Imbalance {
  Symbol topology_key;
  bool hard = true;
  std::int32_t max_skew = 0;
  Symbol fullest;
  std::int64_t most = 0;
  std::int64_t least = 0;
  // The label that tells the pod's revision from others, if the constraint counts them all as one.
  Symbol ignored_revision_label;
};

// Among the pod's hard or its soft constraints.
std::vector<Imbalance> find_imbalances(const Pod& pod, SpreadConstraints Spread::* kind,
                                       View& view);
// A sentence about the pod's workload.
std::string describe(const Imbalance& imbalance);

}  // namespace berth::kube
