#include "kube/devices/search.h"

#include "kube/devices/outlook.h"
#include "kube/model/device_claims.h"

namespace berth::kube {
namespace {

using Ending = DeviceSolution::Kind;

// In candidates looked at. The most takes a few tenths of a second.
constexpr std::int64_t kLittleWork = 2'000;
constexpr std::int64_t kMostWork = 50'000'000;

// What a device is to a problem. Two with the same can change places in any solution.
struct DeviceRole {
  std::vector<std::int64_t> numbers;
  std::vector<Quantity> amounts;

  BERTH_VALUE(DeviceRole, numbers, amounts)
};

// By device, a number that like devices share. Each is less than the number of devices.
std::vector<std::uint32_t> find_likenesses(const DeviceProblem& problem) {
  std::vector<DeviceRole> roles(problem.devices.size());
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const DeviceProblem::Device& device = problem.devices[i];
    roles[i].numbers = {device.is_shareable ? 1 : 0, std::ssize(device.draws)};
    for (const auto& [budget, amount] : device.draws) {
      roles[i].numbers.push_back(budget);
      roles[i].amounts.push_back(amount);
    }
    for (const auto& constraint : problem.constraints) {
      roles[i].numbers.push_back(constraint.values[i]);
    }
  }
  std::int64_t serial = 0;
  for (const DeviceProblem::Request& request : problem.requests) {
    for (const DeviceProblem::Option& option : request.options) {
      // Whether such an option fails or goes wrong first depends on the order of its devices.
      const bool minds_order = !option.count && can_go_wrong(option);
      for (const auto& [device, kind, shares] : option.candidates) {
        DeviceRole& role = roles[device];
        role.numbers.insert(role.numbers.end(), {serial, static_cast<std::int64_t>(kind),
                                                 std::ssize(shares), minds_order ? device : 0});
        for (const auto& [budget, amount] : shares) {
          role.numbers.push_back(problem.budgets[budget].family);
          role.amounts.insert(role.amounts.end(), {amount, problem.budgets[budget].left});
        }
      }
      ++serial;
    }
  }
  absl::flat_hash_map<DeviceRole, std::uint32_t> known;
  std::vector<std::uint32_t> likenesses;
  likenesses.reserve(roles.size());
  for (DeviceRole& role : roles) {
    likenesses.push_back(known.try_emplace(std::move(role), known.size()).first->second);
  }
  return likenesses;
}

// One search. It goes straight ahead until its first dead end, and only then starts to count.
class Descent {
 public:
  using Pick = Hand::Pick;

  Descent(const DeviceProblem& problem, std::int64_t& work, std::int64_t most_work)
      : problem_(problem), hand_(problem), work_(work), most_work_(most_work) {}

  // For the requests from this one on.
  DeviceSolution run(std::uint32_t first) && {
    const Ending ending = meet(first);
    if (ending == Ending::kFault || ending == Ending::kMisfit) return {ending, {blamed_}};
    return ending == Ending::kFound ? DeviceSolution{ending, hand_.picks()}
                                    : DeviceSolution{ending};
  }

 private:
  // A kind of device that has been tried in vain for a request, and is not tried for it again.
  struct Ban {
    std::uint32_t request;
    std::uint32_t likeness;
    bool is_held;

    bool operator==(const Ban&) const = default;
  };

  Ending meet(std::uint32_t which) {
    if (which == problem_.requests.size()) return Ending::kFound;
    const DeviceProblem::Request& request = problem_.requests[which];
    const std::int64_t room = kMostClaimDevices - hand_.size_of(request.claim);
    for (std::uint32_t i = 0; i < request.options.size(); ++i) {
      const DeviceProblem::Option& option = request.options[i];
      if (option.size() == 0 || option.size() > room) continue;
      const Pick first{which, i, 0};
      const Ending ending = option.count ? take_some(first, *option.count) : take_all(first);
      if (ending != Ending::kNone) return ending;
    }
    return Ending::kNone;
  }

  Ending take_all(Pick pick) {
    ++work_;
    if (pick.candidate == hand_.option_of(pick).candidates.size()) return meet(pick.request + 1);
    if (hand_.candidate_of(pick).kind == Hand::Candidate::Kind::kBarred || !hand_.is_free(pick) ||
        !hand_.can_afford(pick)) {
      return Ending::kNone;
    }
    if (!hand_.keeps_constraints(pick)) return blame(pick, Ending::kMisfit);
    hand_.add(pick);
    const Ending ending = take_all({pick.request, pick.option, pick.candidate + 1});
    if (ending == Ending::kNone) hand_.drop_last();
    return ending;
  }

  // From this candidate on.
  Ending take_some(Pick pick, std::int64_t needed) {
    if (needed == 0) return meet(pick.request + 1);
    if (work_ > most_work_) return Ending::kTooHard;
    if (has_turned_back_ && is_barren(pick, needed)) return Ending::kNone;
    const std::size_t earlier_bans = bans_.size();
    for (const std::size_t end = hand_.option_of(pick).candidates.size(); pick.candidate < end;
         ++pick.candidate, ++work_) {
      if (!hand_.is_free(pick)) continue;
      if (hand_.candidate_of(pick).kind == Hand::Candidate::Kind::kFault) {
        return blame(pick, Ending::kFault);
      }
      if (!is_open(pick)) continue;
      const Pick next{pick.request, pick.option, pick.candidate + 1};
      hand_.add(pick);
      if (const Ending ending = take_some(next, needed - 1); ending != Ending::kNone) return ending;
      hand_.drop_last();
      has_turned_back_ = true;
      if (is_barren(next, needed)) break;
      if (const std::optional<Ban> ban = ban_on(pick)) bans_.push_back(*ban);
    }
    bans_.resize(earlier_bans);
    return Ending::kNone;
  }

  bool is_open(const Pick& pick) {
    return hand_.can_afford(pick) && hand_.keeps_constraints(pick) &&
           (bans_.empty() || std::ranges::count(bans_, ban_on(pick)) == 0);
  }

  // nullopt for a device of which shares have been picked, as no other is sure to be like it.
  std::optional<Ban> ban_on(const Pick& pick) {
    const std::uint32_t device = hand_.candidate_of(pick).device;
    if (hand_.holds(device) && problem_.devices[device].is_shareable) return std::nullopt;
    if (likenesses_.empty()) likenesses_ = find_likenesses(problem_);
    return Ban{pick.request, likenesses_[device], hand_.holds(device)};
  }

  bool is_barren(Pick pick, std::int64_t needed) {
    const DeviceProblem::Option& option = hand_.option_of(pick);
    if (can_go_wrong(option)) return false;
    DeviceProblem::Few<Pick> open;
    for (; pick.candidate < option.candidates.size(); ++pick.candidate, ++work_) {
      if (hand_.is_free(pick) && is_open(pick)) open.push_back(pick);
    }
    return !has_prospects(hand_, open, needed, work_);
  }

  Ending blame(const Pick& pick, Ending ending) {
    blamed_ = pick;
    return ending;
  }

  const DeviceProblem& problem_;
  Hand hand_;
  std::int64_t& work_;
  std::int64_t most_work_;
  bool has_turned_back_ = false;
  std::vector<std::uint32_t> likenesses_;
  std::vector<Ban> bans_;
  Pick blamed_;
};

DeviceSolution solve_hard(const DeviceProblem& problem) {
  std::int64_t work = 0;
  const bool is_safe = std::ranges::none_of(problem.requests, [](const auto& request) {
    return std::ranges::any_of(request.options, can_go_wrong);
  });
  // If the last requests cannot be met by themselves, no choice for the first ones helps.
  for (auto first = static_cast<std::uint32_t>(problem.requests.size() - 1); is_safe && first > 0;
       --first) {
    if (Descent(problem, work, kMostWork / 2).run(first).kind == Ending::kNone) return {};
  }
  return Descent(problem, work, kMostWork).run(0);
}

}  // namespace

DeviceSolution DeviceSearch::solve(const DeviceProblem& problem) {
  constexpr std::size_t kMostKept = 1024;
  std::int64_t work = 0;
  DeviceSolution solution = Descent(problem, work, kLittleWork).run(0);
  if (solution.kind != Ending::kTooHard) return solution;
  if (const auto known = hard_.find(problem); known != hard_.end()) return known->second;
  if (hard_.size() == kMostKept) hard_.clear();
  return hard_[problem] = solve_hard(problem);
}

}  // namespace berth::kube
