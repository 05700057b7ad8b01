#include "kube/cluster/budgets.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "kube/cluster/budget_index.h"

namespace berth::kube {
namespace {

struct Census {
  std::int64_t healthy = 0;
  // The pods that there should be: their workloads' replicas, and one for each other pod.
  std::int64_t expected = 0;
  absl::flat_hash_set<const Workload*> workloads;
};

const Workload* scaled_by(const Catalog& catalog, const Pod& pod) {
  const Workload* owner = catalog.find(pod.ns, *pod.controller);
  if (owner == nullptr || owner->kind > WorkloadKind::kStatefulSet) return nullptr;
  const Workload* above = catalog.find(pod.ns, *owner->controller);
  return above != nullptr ? above : owner;
}

BudgetCount count_of(const DisruptionBudget& budget, const Census& census) {
  std::int64_t wanted = 0;
  if (budget.max_unavailable) {
    wanted = census.expected - budget.max_unavailable->rounded_up(census.expected);
  } else if (budget.min_available) {
    wanted = budget.min_available->rounded_up(census.expected);
  }
  return {census.healthy, std::max<std::int64_t>(wanted, 0)};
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
    if (pod.is_finished()) return;
    for (const DisruptionBudget* budget : budgets.of(pod)) {
      Census& census = censuses[budget];
      if (is_healthy(pod)) ++census.healthy;
      const Workload* workload = scaled_by(catalog, pod);
      if (workload == nullptr) {
        ++census.expected;
      } else if (census.workloads.insert(workload).second) {
        census.expected += workload->replicas;
      }
    }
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
    allowed[name] = std::max<std::int64_t>(count.healthy - count.wanted, 0);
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

void spend_budgets(Cluster& cluster, const Pod& pod) {
  for (const auto& [name, budget] : cluster.catalog().in<DisruptionBudget>(pod.ns)) {
    if (budget.allowed <= 0 || !guards_from_preemption(budget, pod)) continue;
    DisruptionBudget spent = budget;
    --*spent.allowed;
    cluster.put(Object(std::move(spent)));
  }
}

}  // namespace berth::kube
