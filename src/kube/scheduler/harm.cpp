#include "kube/scheduler/harm.h"

#include <algorithm>

namespace berth::kube {
namespace {

void raise_to(HarmFloor::Compute& amounts, const HarmFloor::Compute& other) {
  amounts = {std::max(amounts[0], other[0]), std::max(amounts[1], other[1])};
}

// How many victims it takes at least, if none frees more than `each`.
std::int32_t victims_for(const HarmFloor::Compute& need, const HarmFloor::Compute& free,
                         const HarmFloor::Compute& each) {
  constexpr Amount kMost = 1 << 20;
  Amount victims = 0;
  for (std::size_t i = 0; i < need.size(); ++i) {
    const Amount lack = need[i] - free[i];
    if (lack <= 0) continue;
    victims =
        std::max(victims, lack <= each[i] ? 1 : 1 + (lack - 1) / std::max<Amount>(each[i], 1));
  }
  return static_cast<std::int32_t>(std::min(victims, kMost));
}

}  // namespace

void HarmFloor::Best::include(const Best& other) {
  raise_to(largest, other.largest);
  lowest = std::min(lowest, other.lowest);
}

HarmFloor::HarmFloor(std::span<const Resident> pods, std::array<Sum, 2> free) {
  const auto rounded_up = [&] {
    return Compute{saturated(std::max<Sum>(free[0], 0)), saturated(std::max<Sum>(free[1], 0))};
  };
  if (pods.empty()) return;
  free_ = rounded_up();
  for (const Resident& pod : pods) {
    const Best own{pod.compute, {pod.priority, pod.age}};
    of_all_.include(own);
    if (pod.breaks_budget) continue;
    without_breaking_.include(own);
    free = {free[0] + pod.compute[0], free[1] + pod.compute[1]};
  }
  free_without_breaking_ = rounded_up();
}

void HarmFloor::lower_to(const HarmFloor& other) {
  raise_to(free_, other.free_);
  raise_to(free_without_breaking_, other.free_without_breaking_);
  of_all_.include(other.of_all_);
  without_breaking_.include(other.without_breaking_);
}

// Harms compare part by part, so each part need only hold where those before it are met exactly.
Harm HarmFloor::for_need(const Compute& need) const {
  Harm harm{.broken_budgets = victims_for(need, free_without_breaking_, of_all_.largest)};
  if (without_breaking_.lowest == Best::kNobody) {
    harm.broken_budgets = std::max(harm.broken_budgets, 1);
  }
  const Best& best = harm.broken_budgets == 0 ? without_breaking_ : of_all_;
  std::tie(harm.highest, harm.age) = best.lowest;
  harm.add_victims(std::max(victims_for(need, free_, best.largest), 1), harm.highest);
  return harm;
}

}  // namespace berth::kube
