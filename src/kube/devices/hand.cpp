#include "kube/devices/hand.h"

namespace berth::kube {

Hand::Hand(const DeviceProblem& problem)
    : problem_(problem), uses_(problem.devices.size()), values_(problem.constraints.size()) {
  left_.reserve(problem.budgets.size());
  for (const DeviceProblem::Budget& budget : problem.budgets) left_.push_back(budget.left);
}

std::int64_t Hand::size_of(std::uint32_t claim) const {
  return std::ranges::count_if(
      picks_, [&](const Pick& pick) { return problem_.requests[pick.request].claim == claim; });
}

bool Hand::is_free(const Pick& pick) const {
  const std::uint32_t device = candidate_of(pick).device;
  return !holds(device) || problem_.devices[device].is_shareable ||
         (option_of(pick).is_admin &&
          uses_[device].back() != problem_.requests[pick.request].claim);
}

bool Hand::can_afford(const Pick& pick) const {
  bool can = true;
  for_each_draw(pick, [&](const auto& draw) { can = can && draw.amount <= left_[draw.budget]; });
  return can;
}

bool Hand::keeps_constraints(const Pick& pick) const {
  return std::ranges::all_of(option_of(pick).constraints, [&](std::uint32_t which) {
    const DeviceProblem::Constraint& constraint = problem_.constraints[which];
    const std::int32_t value = constraint.values[candidate_of(pick).device];
    const auto& earlier = values_[which];
    if (value == DeviceProblem::Constraint::kNoValue) return false;
    if (constraint.is_distinct) return std::ranges::count(earlier, value) == 0;
    return earlier.empty() || earlier.front() == value;
  });
}

void Hand::draw_for(const Pick& pick) {
  for_each_draw(pick, [&](const auto& draw) { left_[draw.budget] -= draw.amount; });
}

void Hand::add(const Pick& pick) {
  const std::uint32_t device = candidate_of(pick).device;
  draw_for(pick);
  for (const std::uint32_t which : option_of(pick).constraints) {
    values_[which].push_back(problem_.constraints[which].values[device]);
  }
  uses_[device].push_back(problem_.requests[pick.request].claim);
  picks_.push_back(pick);
}

void Hand::drop_last() {
  const Pick pick = picks_.back();
  picks_.pop_back();
  uses_[candidate_of(pick).device].pop_back();
  for (const std::uint32_t which : option_of(pick).constraints) values_[which].pop_back();
  for_each_draw(pick, [&](const auto& draw) { left_[draw.budget] += draw.amount; });
}

}  // namespace berth::kube
