#pragma once

#include <map>
#include <string>

#include "kube/cluster/budget_index.h"
#include "kube/cluster/cluster.h"

namespace berth::kube {

// Whether the budget's selector takes in the pod.
bool covers(const DisruptionBudget& budget, const Pod& pod);
// The same as the scheduler reads it: an empty selector takes in nothing, nor does any selector a
// pod without labels, or one whose eviction the budget has counted already.
bool guards_from_preemption(const DisruptionBudget& budget, const Pod& pod);
// A pod that is running, not on its way out, and not known to be unready.
bool is_healthy(const Pod& pod);

// A budget's healthy pods, and how many it insists on.
struct BudgetCount {
  std::int64_t healthy = 0;
  std::int64_t wanted = 0;
  // Why the disruption controller cannot tell how many there should be, and so allows nothing.
  std::string failure;

  std::int64_t allowed() const {
    return failure.empty() && healthy > wanted ? healthy - wanted : 0;
  }
};

// Worked out from the pods as the disruption controller does it.
std::map<Name, BudgetCount> count_budgets(const Cluster& cluster);
// How many more evictions each budget allows, by that count.
std::map<Name, std::int64_t> recount_budgets(const Cluster& cluster);
// Gives a status to each budget that has none.
void settle_new_budgets(Cluster& cluster);
// Notes the pod's eviction in the budgets that guard it.
void spend_budgets(Cluster& cluster, BudgetIndex& budgets, const Pod& pod);

}  // namespace berth::kube
