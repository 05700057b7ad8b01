#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <vector>

#include "kube/cluster/budget_index.h"
#include "kube/cluster/cluster.h"

namespace berth::kube {

// A pod on a node, with what preemption needs to know of it.
struct Resident {
  Priority priority;
  PodId id;
  // Its start time, negated. A pod that has not started is the youngest.
  std::int64_t age;
  std::array<Amount, 2> compute;
  const Amounts* requests;
  // More than 1 for a member of a group, as the others stop working without it.
  std::int32_t weight;
  absl::InlinedVector<const DisruptionBudget*, 1> guards;

  Amount share_of(const ResourceName& resource) const {
    if (resource.is_compute()) return compute[index(resource)];
    return resource == kPods ? 1 : (*requests)[resource];
  }
};

// What evicting some pods costs. Less is better.
struct Harm {
  std::int32_t broken_budgets = 0;
  Priority highest{};
  std::int64_t priority_sum = 0;
  std::int32_t victims = 0;
  // Of the oldest victim of the highest priority.
  std::int64_t age = 0;

  auto operator<=>(const Harm&) const = default;
};

// Each node's pods, the most important first: by priority, then members of groups, then by age.
class Residents {
 public:
  explicit Residents(const Cluster& cluster) : cluster_(cluster) {}

  // Call it after the cluster has changed.
  void catch_up();
  // Goes up whenever the host's pods, or what their budgets allow, may have changed. Never 0.
  std::uint64_t version(HostId host) const {
    const Entry& entry = entries_[index(host)];
    return entry.changed + (entry.is_guarded ? budgets_spent_ : 0);
  }
  std::span<const Resident> below(Priority priority, HostId host);

 private:
  struct Entry {
    std::uint64_t changed = 0;
    bool is_guarded = false;
  };

  void touch(HostId host);

  const Cluster& cluster_;
  std::uint64_t revision_ = 0;
  std::uint64_t budgets_spent_ = 0;
  std::optional<BudgetIndex> budgets_;
  std::vector<Entry> entries_;
  std::vector<std::optional<std::vector<Resident>>> lists_;
};

// No choice of victims among these pods does less harm.
Harm least_harm(std::span<const Resident> pods);

// For each pod, whether evicting it after those before it would break a budget. Empty if none
// would.
std::vector<bool> breaks_budget(std::span<const Resident> pods);

// With all of the pods gone, offers each back in kube-scheduler's order: first those whose eviction
// would break a budget. `stays(pod)` says whether it can be taken back, and does so if it can.
template <typename Stays>
Harm choose_victims(std::span<const Resident> pods, Stays stays) {
  Harm harm;
  std::size_t first_victim = pods.size();
  const std::vector<bool> breaks = breaks_budget(pods);
  const auto offer = [&](std::size_t i) {
    if (stays(pods[i])) return false;
    first_victim = std::min(first_victim, i);
    harm.victims += pods[i].weight;
    // Never negative, so that a further victim never looks like less harm.
    harm.priority_sum +=
        pods[i].weight * (static_cast<std::int64_t>(pods[i].priority) + (std::int64_t{1} << 31));
    return true;
  };
  for (std::size_t i = 0; i < breaks.size(); ++i) {
    if (breaks[i] && offer(i)) ++harm.broken_budgets;
  }
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (breaks.empty() || !breaks[i]) offer(i);
  }
  if (harm.victims != 0) {
    harm.highest = pods[first_victim].priority;
    harm.age = pods[first_victim].age;
  }
  return harm;
}

}  // namespace berth::kube
