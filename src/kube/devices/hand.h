#pragma once

#include <algorithm>

#include "kube/devices/problem.h"

namespace berth::kube {

// The devices that a search has picked so far, and what they leave for the next.
class Hand {
 public:
  using Candidate = DeviceProblem::Candidate;
  using Option = DeviceProblem::Option;
  using Pick = DeviceSolution::Pick;

  explicit Hand(const DeviceProblem& problem);

  const DeviceProblem& problem() const { return problem_; }
  const DeviceProblem::Few<Pick>& picks() const { return picks_; }
  const Option& option_of(const Pick& pick) const {
    return problem_.requests[pick.request].options[pick.option];
  }
  const Candidate& candidate_of(const Pick& pick) const {
    return option_of(pick).candidates[pick.candidate];
  }
  // How many devices the claim has.
  std::int64_t size_of(std::uint32_t claim) const;
  bool holds(std::uint32_t device) const { return !uses_[device].empty(); }
  const Quantity& left_of(std::uint32_t budget) const { return left_[budget]; }

  // These three must all hold for a pick to be added.
  bool is_free(const Pick& pick) const;
  bool can_afford(const Pick& pick) const;
  bool keeps_constraints(const Pick& pick) const;

  // Calls visit(draw) for all that the pick would draw on.
  template <typename Visit>
  void for_each_draw(const Pick& pick, Visit visit) const {
    const Candidate& candidate = candidate_of(pick);
    const DeviceProblem::Device& device = problem_.devices[candidate.device];
    std::ranges::for_each(candidate.shares, visit);
    if (!device.is_shareable || !holds(candidate.device)) {
      std::ranges::for_each(device.draws, visit);
    }
  }

  // Takes the pick's draws from the budgets. Without add(), nothing gives them back.
  void draw_for(const Pick& pick);
  void add(const Pick& pick);
  void drop_last();

 private:
  const DeviceProblem& problem_;
  DeviceProblem::Few<Pick> picks_;
  // By device, the claims that have picked it.
  DeviceProblem::Few<absl::InlinedVector<std::uint32_t, 2>> uses_;
  std::vector<Quantity> left_;
  // By constraint, the values of the picks that it covers.
  absl::InlinedVector<DeviceProblem::Few<std::int32_t>, 1> values_;
};

}  // namespace berth::kube
