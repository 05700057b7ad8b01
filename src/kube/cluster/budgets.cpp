#include "kube/cluster/budgets.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

namespace berth::kube {
namespace {

struct Census {
  std::int64_t healthy = 0;
  // The pods that there should be: their workloads' replicas, and one for each pod whose owner the
  // input lacks. A pod without an owner adds nothing.
  std::int64_t expected = 0;
  bool lacks_owner = false;
  // The kind of an owner that has no /scale.
  Symbol unscalable;
  absl::flat_hash_set<const Workload*> workloads;

  void add(const Catalog& catalog, const Pod& pod) {
    if (is_healthy(pod)) ++healthy;
    const Symbol& kind = pod.controller->kind;
    if (kind == "Job" || kind == "DaemonSet" || kind == "Node") unscalable = kind;
    if (kind.empty()) return;
    const Workload* owner = catalog.find(pod.ns, *pod.controller);
    if (owner == nullptr) {
      lacks_owner = true;
      if (!pod.is_finished()) ++expected;
      return;
    }
    if (const Workload* above = catalog.find(pod.ns, *owner->controller)) owner = above;
    if (workloads.insert(owner).second) expected += owner->replicas;
  }
};

// As getExpectedPodCount and updatePdbStatus of the disruption controller.
BudgetCount count_of(const DisruptionBudget& budget, const Census& census) {
  BudgetCount count{.healthy = census.healthy, .failure = budget.failure};
  if (!count.failure.empty()) return count;
  if (!budget.max_unavailable && budget.min_available && !budget.min_available->percent) {
    count.wanted = budget.min_available->value;
    return count;
  }
  const std::int64_t expected = std::max(census.expected, census.lacks_owner ? budget.expected : 0);
  if (!budget.max_unavailable && !budget.min_available) {
    count.failure = "it states neither minAvailable nor maxUnavailable";
  } else if (!census.unscalable.empty()) {
    count.failure =
        fmt::format("a {} has no scale subresource, so only a whole number as minAvailable works",
                    census.unscalable.str());
  } else if (expected == 0) {
    count.failure = "no controller wants any of them, so only a whole number as minAvailable works";
  } else if (budget.max_unavailable) {
    count.wanted =
        std::max<std::int64_t>(expected - budget.max_unavailable->rounded_up(expected), 0);
  } else {
    count.wanted = budget.min_available->rounded_up(expected);
  }
  return count;
}

}  // namespace

bool covers(const DisruptionBudget& budget, const Pod& pod) {
  return budget.name.ns == pod.ns && budget.selector && budget.selector->matches(*pod.labels);
}

bool guards_from_preemption(const DisruptionBudget& budget, const Pod& pod) {
  return covers(budget, pod) && !budget.selector->empty() && !pod.labels.empty() &&
         std::ranges::count(budget.disrupted, pod.name) == 0;
}

bool is_healthy(const Pod& pod) {
  return pod.holds_room() && !pod.is_terminating() &&
         pod.ready.value_or(pod.phase == Phase::kRunning);
}

std::map<Name, BudgetCount> count_budgets(const Cluster& cluster) {
  const Catalog& catalog = cluster.catalog();
  if (catalog.all<DisruptionBudget>().empty()) return {};
  BudgetIndex budgets(catalog);
  absl::flat_hash_map<const DisruptionBudget*, Census> censuses;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.phase == Phase::kNew) return;
    for (const DisruptionBudget* budget : budgets.of(pod)) censuses[budget].add(catalog, pod);
  });
  std::map<Name, BudgetCount> counts;
  for (const auto& [name, budget] : catalog.all<DisruptionBudget>()) {
    counts[name] = count_of(budget, censuses[&budget]);
  }
  return counts;
}

std::map<Name, std::int64_t> recount_budgets(const Cluster& cluster) {
  std::map<Name, std::int64_t> allowed;
  for (const auto& [name, count] : count_budgets(cluster)) {
    allowed[name] = count.allowed();
  }
  return allowed;
}

void settle_new_budgets(Cluster& cluster) {
  const auto& budgets = cluster.catalog().all<DisruptionBudget>();
  if (std::ranges::all_of(budgets,
                          [](const auto& each) { return each.second.allowed.has_value(); })) {
    return;
  }
  for (const auto& [name, allowed] : recount_budgets(cluster)) {
    DisruptionBudget budget = budgets.at(name);
    if (budget.allowed) continue;
    budget.allowed = allowed;
    cluster.put(Object(std::move(budget)));
  }
}

void spend_budgets(Cluster& cluster, BudgetIndex& budgets, const Pod& pod) {
  for (const DisruptionBudget* budget : budgets.of(pod)) {
    if (budget->allowed <= 0 || !guards_from_preemption(*budget, pod)) continue;
    DisruptionBudget spent = *budget;
    --*spent.allowed;
    cluster.put(Object(std::move(spent)));
  }
}

}  // namespace berth::kube
