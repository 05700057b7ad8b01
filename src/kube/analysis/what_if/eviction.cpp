#include "kube/analysis/what_if/eviction.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/analysis/ties.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {
namespace {

// Only its kubelet can confirm that a pod has stopped.
std::optional<Blocker> blocked_by_node(const Cluster& cluster, const Pod& pod) {
  const Node& node = cluster.node(*cluster.find_node(pod.node));
  const bool is_silent = std::ranges::any_of(node.conditions, [](const NodeCondition& each) {
    return each.type == "Ready" && each.status == "Unknown";
  });
  const bool is_given_up = std::ranges::any_of(*node.taints, [](const Taint& each) {
    return each.key == "node.kubernetes.io/out-of-service";
  });
  if (!is_silent || is_given_up) return std::nullopt;
  return Blocker{pod.full_name(), pod.node, Blocker::Kind::kNodeDown,
                 "its node is unreachable, so it stays Terminating until the node is deleted or "
                 "tainted node.kubernetes.io/out-of-service"};
}

}  // namespace

std::optional<Blocker> stuck_terminating(const Cluster& cluster, const Pod& pod,
                                         std::optional<Timestamp> now) {
  // A kubelet needs some time beyond the grace period, to unmount volumes for one.
  constexpr std::int64_t kUsualDelay = 300;
  const std::int64_t overdue = now ? seconds_between(*pod.deadline, *now) : 0;
  if (overdue <= kUsualDelay) return blocked_by_node(cluster, pod);
  return Blocker{pod.full_name(), pod.node, Blocker::Kind::kTerminating,
                 fmt::format("it is still terminating {} past its grace period, and kubectl waits "
                             "for it. Look at its finalizers and its kubelet",
                             describe_duration(overdue))};
}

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
  return blocked_by_node(cluster_, pod);
}

std::optional<std::string> EvictionPolicy::disagreement(const Pod& pod) {
  const std::span budgets = budgets_.of(pod);
  if (flags_.disable_eviction || budgets.size() != 1 || budgets.front()->allowed != 0) {
    return std::nullopt;
  }
  const Name& name = budgets.front()->name;
  const std::int64_t allowed = (*counts_)[name].allowed();
  if (allowed == 0) return std::nullopt;
  return fmt::format(
      "The status of PodDisruptionBudget {} allows no eviction, where berth counts {}. The drain "
      "waits until the status changes.",
      name.str(), allowed);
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
  const BudgetCount& count = (*counts_)[budget.name];
  const auto& [healthy, wanted, failure] = count;
  const bool goes_unhealthy = budget.lets_unhealthy_go || (healthy >= wanted && wanted > 0);
  if (count.allowed() > 0 || (!is_healthy(pod) && goes_unhealthy)) return std::nullopt;
  if (!failure.empty()) {
    return fmt::format("PodDisruptionBudget {} cannot count its pods, and allows no eviction: {}",
                       budget.name.str(), failure);
  }
  return fmt::format("PodDisruptionBudget {} needs {} and has {}", budget.name.str(),
                     counted(wanted, "healthy pod"), healthy);
}

}  // namespace berth::kube::what_if
