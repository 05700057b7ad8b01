#include "kube/analysis/what_if/eviction.h"

#include <fmt/core.h>

#include "base/text.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

Symbol doubt_about_controller(const Pod& pod) {
  const std::string& kind = pod.controller->kind.str();
  return parse_workload_kind(kind) ? Symbol() : Symbol("if its " + kind + " recreates it");
}

EvictionPolicy::EvictionPolicy(Cluster& cluster, DrainFlags flags)
    : cluster_(cluster),
      flags_(flags),
      counts_(std::make_shared<std::map<Name, BudgetCount>>(count_budgets(cluster))),
      budgets_(cluster.catalog()) {}

std::optional<Blocker> EvictionPolicy::blocker(const Pod& pod) {
  using enum Blocker::Kind;
  const auto blocked = [&](Blocker::Kind kind, std::string reason) {
    return Blocker{pod.full_name(), pod.node, kind, std::move(reason)};
  };
  if (pod.controller.empty() && !flags_.force) {
    return blocked(kNoController, kNotRecreated.str());
  }
  if (is_forced(cluster_.catalog(), pod)) return blocked(kNodeName, kNamesItsNode.str());
  if (pod.spec->has_empty_dir && !flags_.delete_emptydir_data) {
    return blocked(kLocalStorage, "it has local storage in an emptyDir");
  }
  if (auto refusal = budget_refusal(pod)) return blocked(kBudget, std::move(*refusal));
  return std::nullopt;
}

void EvictionPolicy::count(const Pod& pod, std::int64_t change) {
  for (const DisruptionBudget* budget : budgets_.of(pod)) {
    std::int64_t& healthy = (*counts_)[budget->name].healthy;
    healthy += change;
    cluster_.on_undo([alive = counts_, &healthy, change] { healthy -= change; });
  }
}

std::optional<std::string> EvictionPolicy::budget_refusal(const Pod& pod) {
  // The API server asks no budget about a pod that has not started.
  if (flags_.disable_eviction || pod.phase == Phase::kPending) return std::nullopt;
  const std::span budgets = budgets_.of(pod);
  if (budgets.empty()) return std::nullopt;
  if (budgets.size() > 1) {
    std::vector<std::string> names;
    for (const DisruptionBudget* budget : budgets) names.push_back(budget->name.str());
    return fmt::format("it has more than one PodDisruptionBudget ({}), which eviction refuses",
                       join(names, ", "));
  }
  const DisruptionBudget& budget = *budgets.front();
  const auto [healthy, wanted] = (*counts_)[budget.name];
  const bool goes_unhealthy = budget.lets_unhealthy_go || (healthy >= wanted && wanted > 0);
  if (healthy > wanted || (!is_healthy(pod) && goes_unhealthy)) return std::nullopt;
  return fmt::format("PodDisruptionBudget {} needs {} and has {}", budget.name.str(),
                     counted(wanted, "healthy pod"), healthy);
}

}  // namespace berth::kube::what_if
