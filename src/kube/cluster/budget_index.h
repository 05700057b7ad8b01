#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "kube/cluster/selector_index.h"
#include "kube/model/catalog.h"

namespace berth::kube {

// Finds a pod's disruption budgets without trying all those of its namespace. It is good until a
// budget comes or goes, or changes its selector.
class BudgetIndex {
 public:
  explicit BudgetIndex(const Catalog& catalog);

  // Those that cover the pod, in order of name. Valid until the next call.
  std::span<const DisruptionBudget* const> of(const Pod& pod);

 private:
  using Budgets = std::vector<const DisruptionBudget*>;

  SelectorIndex<DisruptionBudget> selectors_;
  absl::flat_hash_map<std::pair<Symbol, Interned<Labels>>, Budgets> found_;
};

}  // namespace berth::kube
