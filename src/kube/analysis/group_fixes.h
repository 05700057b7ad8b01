#pragma once

#include "kube/analysis/fix.h"
#include "kube/analysis/scenario.h"

namespace berth::kube {

// The fixes that only a group has: the fewest moves that make room, a wider level and a smaller
// minimum. `ahead` are the other waiting pods that have their turns before it. None if it starts as
// it is. Each has been tried, and the books are left as they were.
std::vector<Fix> find_group_fixes(Scenario& scenario, PodId member, std::vector<PodId> ahead);

}  // namespace berth::kube
