#pragma once

#include "kube/analysis/fix.h"
#include "kube/analysis/replicas.h"
#include "kube/analysis/scenario.h"

namespace berth::kube {

// The few smallest fixes with which all of the replicas run, the nearest first. None if they do
// already, without preempting. The search starts from `asked`, one of them. Each fix has been
// tried, and the books are left as they were.
std::vector<Fix> find_fixes(Scenario& scenario, const Replicas& replicas, PodId asked);

}  // namespace berth::kube
