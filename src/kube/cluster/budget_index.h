#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <tuple>
#include <vector>

#include "kube/model/catalog.h"

namespace berth::kube {

// Finds a pod's disruption budgets without trying all those of its namespace. It is good until a
// budget comes or goes, or changes its selector.
class BudgetIndex {
 public:
  explicit BudgetIndex(const Catalog& catalog);

  // Those that cover the pod, in order of name.
  std::span<const DisruptionBudget* const> of(const Pod& pod);

 private:
  using Budgets = std::vector<const DisruptionBudget*>;

  // By namespace, and a label that the selector insists on: an empty one if there is none.
  absl::flat_hash_map<std::tuple<Symbol, Symbol, Symbol>, Budgets> by_label_;
  absl::flat_hash_map<std::pair<Symbol, Interned<Labels>>, Budgets> found_;
};

}  // namespace berth::kube
