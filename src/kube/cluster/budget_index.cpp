#include "kube/cluster/budget_index.h"

#include <algorithm>

#include "kube/cluster/budgets.h"

namespace berth::kube {

BudgetIndex::BudgetIndex(const Catalog& catalog) {
  for (const auto& [name, budget] : catalog.all<DisruptionBudget>()) {
    if (budget.selector) selectors_.add(name.ns, *budget.selector, budget);
  }
}

std::span<const DisruptionBudget* const> BudgetIndex::of(const Pod& pod) {
  constexpr std::size_t kMostKnown = std::size_t{1} << 20;
  if (selectors_.empty()) return {};
  if (found_.size() == kMostKnown) found_.clear();
  const auto [entry, added] = found_.try_emplace({pod.ns, pod.labels});
  Budgets& budgets = entry->second;
  if (!added) return budgets;
  selectors_.for_each_candidate(pod.ns, *pod.labels, [&](const DisruptionBudget& budget) {
    if (covers(budget, pod)) budgets.push_back(&budget);
  });
  std::ranges::sort(budgets, {}, &DisruptionBudget::name);
  return budgets;
}

}  // namespace berth::kube
