#include "kube/scheduler/residents.h"

#include <algorithm>
#include <limits>

#include "kube/cluster/budgets.h"
#include "kube/cluster/group_standing.h"

namespace berth::kube {

void Residents::catch_up() {
  const auto changes = cluster_.changes_since(std::exchange(revision_, cluster_.revision()));
  const std::size_t width = cluster_.ledger().width();
  // A class may change which resources a node must have room for.
  const auto is_sweeping = [](const Change& change) {
    return ((change.is_of<DisruptionBudget>() || change.is_of<PodGroup>()) &&
            change.kind != Change::Kind::kMark) ||
           change.is_of<DeviceClass>();
  };
  if (changes && entries_.size() == width && std::ranges::none_of(*changes, is_sweeping)) {
    for (const Change& change : *changes) {
      if (change.is_of_a_host()) touch(change.host);
      if (change.is_of<DisruptionBudget>()) ++budgets_spent_;
    }
    return;
  }
  budgets_.emplace(cluster_.catalog());
  entries_.resize(width);
  lists_.resize(width);
  for (std::size_t row = 0; row < width; ++row) touch(host_at(row));
}

void Residents::touch(HostId host) {
  entries_[index(host)] = {version(host) + 1};
  lists_[index(host)].reset();
}

std::span<const Resident> Residents::below(Priority priority, HostId host) {
  std::optional<std::vector<Resident>>& list = lists_[index(host)];
  if (!list) {
    list.emplace().reserve(cluster_.pods_on(host).size());
    for (const PodId id : cluster_.pods_on(host)) {
      const Pod& pod = cluster_.pod(id);
      const Amounts& requests = pod.footprint().requests;
      const std::int64_t age = pod.started ? -static_cast<std::int64_t>(*pod.started)
                                           : std::numeric_limits<std::int64_t>::min();
      Resident& resident = list->emplace_back(Resident{pod.priority,
                                                       id,
                                                       age,
                                                       {requests[kCpu], requests[kMemory]},
                                                       &requests,
                                                       pods_stopped_with(cluster_.catalog(), pod)});
      for (const DisruptionBudget* budget : budgets_->of(pod)) {
        if (guards_from_preemption(*budget, pod)) resident.guards.push_back(budget);
      }
      entries_[index(host)].is_guarded |= !resident.guards.empty();
    }
    std::ranges::sort(*list, [](const Resident& a, const Resident& b) {
      return std::tie(b.priority, b.weight, b.age, a.id) <
             std::tie(a.priority, a.weight, a.age, b.id);
    });
  }
  return {std::ranges::partition_point(
              *list, [&](const Resident& each) { return each.priority >= priority; }),
          list->end()};
}

Harm least_harm(std::span<const Resident> pods) {
  Harm harm = choose_victims(pods.last(1), [](const Resident&) { return false; });
  harm.broken_budgets = 0;
  return harm;
}

std::vector<bool> breaks_budget(std::span<const Resident> pods) {
  std::vector<bool> breaks;
  absl::InlinedVector<const DisruptionBudget*, 32> spent;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    for (const DisruptionBudget* budget : pods[i].guards) {
      if (std::ranges::count(spent, budget) < budget->allowed.value_or(0)) {
        spent.push_back(budget);
      } else {
        breaks.resize(pods.size());
        breaks[i] = true;
      }
    }
  }
  return breaks;
}

}  // namespace berth::kube
