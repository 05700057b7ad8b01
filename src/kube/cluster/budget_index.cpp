#include "kube/cluster/budget_index.h"

#include <algorithm>

#include "kube/cluster/budgets.h"

namespace berth::kube {

BudgetIndex::BudgetIndex(const Catalog& catalog) {
  for (const auto& [name, budget] : catalog.all<DisruptionBudget>()) {
    if (!budget.selector) continue;
    // Many selectors share a label, such as that of their Helm release, so the rarest is taken.
    const Requirement* anchor = nullptr;
    const auto crowd = [this, &ns = name.ns](const Requirement& requirement) {
      return by_label_[{ns, requirement.key, requirement.values.front()}].size();
    };
    for (const Requirement& requirement : budget.selector->requirements) {
      if (requirement.op != Operator::kIn || requirement.values.size() != 1) continue;
      if (anchor == nullptr || crowd(requirement) < crowd(*anchor)) anchor = &requirement;
    }
    if (anchor != nullptr) {
      by_label_[{name.ns, anchor->key, anchor->values.front()}].push_back(&budget);
    } else {
      by_label_[{name.ns, Symbol(), Symbol()}].push_back(&budget);
    }
  }
}

std::span<const DisruptionBudget* const> BudgetIndex::of(const Pod& pod) {
  if (by_label_.empty()) return {};
  const auto [entry, added] = found_.try_emplace({pod.ns, pod.labels});
  Budgets& budgets = entry->second;
  if (!added) return budgets;
  const auto consider = [&](const Symbol& key, const Symbol& value) {
    const auto filed = by_label_.find(std::tuple(pod.ns, key, value));
    if (filed == by_label_.end()) return;
    for (const DisruptionBudget* budget : filed->second) {
      if (covers(*budget, pod)) budgets.push_back(budget);
    }
  };
  consider({}, {});
  for (const auto& [key, value] : *pod.labels) {
    if (!key.empty()) consider(key, value);
  }
  std::ranges::sort(budgets, {}, &DisruptionBudget::name);
  return budgets;
}

}  // namespace berth::kube
