#pragma once

#include <array>
#include <limits>
#include <span>
#include <tuple>

#include "kube/cluster/pod_table.h"
#include "ledger/host_set.h"

namespace berth::kube {

// A pod on a node, with what preemption needs to know of it.
struct Resident {
  // The start time, negated. A pod that has not started is the youngest.
  static std::int64_t age_of(const Pod& pod) {
    return pod.started ? -static_cast<std::int64_t>(*pod.started)
                       : std::numeric_limits<std::int64_t>::min();
  }

  Priority priority;
  PodId id;
  std::int64_t age;
  std::array<Amount, 2> compute;
  const Amounts* requests;
  // More than 1 for a member of a group, as the others stop working without it.
  std::int32_t weight;
  // Whether evicting it breaks a budget, once the node's evictable pods that outrank it have gone.
  bool breaks_budget = false;

  bool outranks(const Resident& other) const {
    return std::tie(other.priority, other.weight, other.age, id) <
           std::tie(priority, weight, age, other.id);
  }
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
  // Of the victim that outranks the others.
  std::int64_t age = 0;

  void add_victims(std::int32_t count, Priority priority) {
    victims += count;
    // Never negative, so that a further victim never looks like less harm.
    priority_sum += count * (static_cast<std::int64_t>(priority) + (std::int64_t{1} << 31));
  }
  auto operator<=>(const Harm&) const = default;
};

// Of some hosts of one block, none does less harm than this.
struct HarmBound {
  std::uint64_t hosts = 0;
  Harm least;

  static std::uint64_t bit_of(HostId host) { return std::uint64_t{1} << (index(host) % kBlock); }
  void include(HostId host, const Harm& harm) {
    if (hosts == 0 || harm < least) least = harm;
    hosts |= bit_of(host);
  }
};

// With all of the pods gone, offers each back. `stays(pod)` says whether it can be taken back, and
// does so if it can.
template <typename Stays>
Harm choose_victims(std::span<const Resident> pods, Stays stays) {
  Harm harm;
  const Resident* first = nullptr;
  for (const Resident& pod : pods) {
    if (stays(pod)) continue;
    if (first == nullptr || pod.outranks(*first)) first = &pod;
    harm.add_victims(pod.weight, pod.priority);
    if (pod.breaks_budget) ++harm.broken_budgets;
  }
  if (first != nullptr) {
    harm.highest = first->priority;
    harm.age = first->age;
  }
  return harm;
}

// Says quickly what harm it takes at least to make room on one node, or on any of several.
class HarmFloor {
 public:
  // Of cpu and of memory.
  using Compute = std::array<Amount, 2>;

  HarmFloor() = default;
  HarmFloor(std::span<const Resident> pods, std::array<Sum, 2> free);

  // Makes it hold for the other's nodes too.
  void lower_to(const HarmFloor& other);
  // No choice of one or more victims that leaves so much free does less.
  Harm for_need(const Compute& need) const;

 private:
  // Of some of the pods, the most that a victim frees, and the least that it costs.
  struct Best {
    static constexpr std::pair kNobody{Priority{std::numeric_limits<std::int32_t>::max()},
                                       std::numeric_limits<std::int64_t>::max()};

    Compute largest{};
    std::pair<Priority, std::int64_t> lowest = kNobody;

    void include(const Best& other);
  };

  Compute free_{};
  // With all pods gone that break no budget.
  Compute free_without_breaking_{};
  Best of_all_;
  Best without_breaking_;
};

}  // namespace berth::kube
