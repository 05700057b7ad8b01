#include "kube/devices/leaking_search.h"

#include "kube/devices/outlook.h"
#include "kube/model/device_claims.h"

namespace berth::kube {
namespace {

// What leaks depends on every step, so this takes them all: each order of the same devices too.
class LeakingSearch {
 public:
  explicit LeakingSearch(const DeviceProblem& problem) : hand_(problem) {}

  std::optional<DeviceSolution> run() && {
    if (meet(0)) return DeviceSolution{DeviceSolution::Kind::kFound, hand_.picks()};
    return steps_left_ > 0 ? std::optional(DeviceSolution()) : std::nullopt;
  }

 private:
  bool meet(std::uint32_t which) {
    if (which == hand_.problem().requests.size()) return true;
    const DeviceProblem::Request& request = hand_.problem().requests[which];
    const std::int64_t room = kMostClaimDevices - hand_.size_of(request.claim);
    for (std::uint32_t i = 0; i < request.options.size(); ++i) {
      const std::int64_t size = request.options[i].size();
      if (size != 0 && size <= room && take({which, i, 0}, size)) return true;
    }
    return false;
  }

  bool take(Hand::Pick pick, std::int64_t needed) {
    if (needed == 0) return meet(pick.request + 1);
    const std::size_t end = hand_.option_of(pick).candidates.size();
    for (pick.candidate = 0; pick.candidate < end && steps_left_ > 0; ++pick.candidate) {
      --steps_left_;
      if (hand_.candidate_of(pick).kind != Hand::Candidate::Kind::kUsable || !hand_.is_free(pick) ||
          !hand_.can_afford(pick)) {
        continue;
      }
      if (!hand_.keeps_constraints(pick)) {
        hand_.draw_for(pick);
        continue;
      }
      hand_.add(pick);
      if (take(pick, needed - 1)) return true;
      hand_.drop_last();
    }
    return false;
  }

  Hand hand_;
  std::int64_t steps_left_ = 100'000;
};

}  // namespace

std::optional<DeviceSolution> solve_with_leaks(const DeviceProblem& problem) {
  const auto is_plain = [](const DeviceProblem::Request& request) {
    return std::ranges::none_of(request.options, can_go_wrong);
  };
  if (problem.budgets.empty() || problem.constraints.empty() ||
      std::ranges::any_of(problem.devices, &DeviceProblem::Device::is_shareable) ||
      !std::ranges::all_of(problem.requests, is_plain)) {
    return std::nullopt;
  }
  return LeakingSearch(problem).run();
}

}  // namespace berth::kube
