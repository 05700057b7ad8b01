#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/devices/problem.h"

namespace berth::kube {

// Solves problems as kube-scheduler's exhaustive search would, but tries only one of several like
// devices in a place, and leaves a branch as soon as counting shows it to be barren. What remains
// can still be hard, so it gives up after a fixed amount of work, and remembers the hard ones.
class DeviceSearch {
 public:
  DeviceSolution solve(const DeviceProblem& problem);

 private:
  absl::flat_hash_map<DeviceProblem, DeviceSolution> hard_;
};

}  // namespace berth::kube
