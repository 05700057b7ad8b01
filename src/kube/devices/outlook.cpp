#include "kube/devices/outlook.h"

#include <limits>

namespace berth::kube {
namespace {

using Pick = Hand::Pick;

// One way to meet a request: so many of these.
struct Way {
  std::vector<Pick> open;
  std::int64_t needed = 0;
};

bool has_enough(const Hand& hand, std::span<const Pick> open, std::int64_t needed) {
  if (std::ssize(open) < needed) return false;
  const DeviceProblem& problem = hand.problem();
  return std::ranges::all_of(hand.option_of(open.front()).constraints, [&](std::uint32_t which) {
    const DeviceProblem::Constraint& constraint = problem.constraints[which];
    DeviceProblem::Few<std::int64_t> by_value(problem.devices.size());
    for (const Pick& pick : open) ++by_value[constraint.values[hand.candidate_of(pick).device]];
    return needed <= (constraint.is_distinct
                          ? std::ssize(by_value) - std::ranges::count(by_value, 0)
                          : std::ranges::max(by_value));
  });
}

std::vector<Way> ways_to_meet(const Hand& hand, std::uint32_t request, std::int64_t& work) {
  std::vector<Way> ways;
  const auto& options = hand.problem().requests[request].options;
  for (std::uint32_t option = 0; option < options.size(); ++option) {
    Way way{.needed = options[option].size()};
    for (std::uint32_t i = 0; i < options[option].candidates.size(); ++i, ++work) {
      const Pick pick{request, option, i};
      if (hand.candidate_of(pick).kind == Hand::Candidate::Kind::kUsable && hand.is_free(pick) &&
          hand.can_afford(pick) && hand.keeps_constraints(pick)) {
        way.open.push_back(pick);
      }
    }
    if (way.needed > 0 && has_enough(hand, way.open, way.needed)) ways.push_back(std::move(way));
  }
  return ways;
}

// Gives requests devices that no other may have, moving earlier ones aside where it must.
class Matching {
 public:
  Matching(const Hand& hand, std::int64_t& work)
      : hand_(hand), work_(work), holders_(hand.problem().devices.size(), kNobody) {}

  // With several ways, it needs as few as the least of them, from among the devices of any.
  bool add(const std::vector<Way>& ways) {
    std::vector<std::uint32_t>& devices = wanted_.emplace_back();
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (const Way& way : ways) {
      std::int64_t needed = hand_.option_of(way.open.front()).is_admin ? 0 : way.needed;
      for (const Pick& pick : way.open) {
        const std::uint32_t device = hand_.candidate_of(pick).device;
        if (hand_.problem().devices[device].is_shareable) {
          --needed;
        } else {
          devices.push_back(device);
        }
      }
      least = std::min(least, needed);
    }
    for (; least > 0; --least) {
      is_seen_.assign(holders_.size(), false);
      if (!find_one_more(wanted_.size() - 1)) return false;
    }
    return true;
  }

 private:
  static constexpr std::size_t kNobody = std::numeric_limits<std::size_t>::max();

  bool find_one_more(std::size_t request) {
    const std::vector<std::uint32_t>& devices = wanted_[request];
    work_ += std::ssize(devices);
    auto found = std::ranges::find(devices, kNobody, [&](auto each) { return holders_[each]; });
    if (found == devices.end()) {
      found = std::ranges::find_if(devices, [&](std::uint32_t device) {
        if (is_seen_[device] || holders_[device] == request) return false;
        is_seen_[device] = true;
        return find_one_more(holders_[device]);
      });
    }
    if (found != devices.end()) holders_[*found] = request;
    return found != devices.end();
  }

  const Hand& hand_;
  std::int64_t& work_;
  std::vector<std::vector<std::uint32_t>> wanted_;
  std::vector<std::size_t> holders_;
  std::vector<bool> is_seen_;
};

// By family of budgets, what the way draws at the least.
std::vector<Quantity> least_drawn(const Hand& hand, const Way& way, std::size_t families) {
  std::vector<Quantity> least;
  std::vector<Quantity> own;
  for (const Pick& pick : way.open) {
    const Hand::Candidate& candidate = hand.candidate_of(pick);
    own.assign(families, Quantity());
    const auto count = [&](const DeviceProblem::Draw& draw) {
      own[hand.problem().budgets[draw.budget].family] += draw.amount;
    };
    // Another request may have drawn for a shareable device.
    const DeviceProblem::Device& device = hand.problem().devices[candidate.device];
    std::ranges::for_each(device.is_shareable ? candidate.shares : device.draws, count);
    if (least.empty()) least = own;
    for (std::size_t i = 0; i < families; ++i) least[i] = std::min(least[i], own[i]);
  }
  std::vector<Quantity> total(families);
  for (std::size_t i = 0; i < families; ++i) {
    for (std::int64_t n = 0; n < way.needed; ++n) total[i] += least[i];
  }
  return total;
}

bool stays_within_budgets(const Hand& hand, const std::vector<std::vector<Way>>& requests,
                          std::int64_t& work) {
  const std::vector<DeviceProblem::Budget>& budgets = hand.problem().budgets;
  std::vector<Quantity> left;
  for (std::uint32_t i = 0; i < budgets.size(); ++i) {
    left.resize(std::max<std::size_t>(left.size(), budgets[i].family + 1));
    left[budgets[i].family] += std::max(hand.left_of(i), Quantity());
  }
  for (const std::vector<Way>& ways : requests) {
    std::vector<Quantity> least;
    for (const Way& way : ways) {
      const std::vector<Quantity> drawn = least_drawn(hand, way, left.size());
      work += std::ssize(way.open) * std::ssize(left);
      if (least.empty()) least = drawn;
      for (std::size_t i = 0; i < left.size(); ++i) least[i] = std::min(least[i], drawn[i]);
    }
    for (std::size_t i = 0; i < left.size(); ++i) left[i] -= least[i];
  }
  return std::ranges::none_of(left, &Quantity::is_negative);
}

}  // namespace

bool can_go_wrong(const DeviceProblem::Option& option) {
  return (!option.count && !option.constraints.empty()) ||
         std::ranges::count(option.candidates, Hand::Candidate::Kind::kFault,
                            &Hand::Candidate::kind) != 0;
}

bool has_prospects(const Hand& hand, std::span<const Pick> open, std::int64_t needed,
                   std::int64_t& work) {
  if (!has_enough(hand, open, needed)) return false;
  const DeviceProblem& problem = hand.problem();
  std::vector<std::vector<Way>> requests{{Way{{open.begin(), open.end()}, needed}}};
  // To get as far as a request that can go wrong may be enough.
  for (std::uint32_t next = open.front().request + 1;
       next < problem.requests.size() &&
       std::ranges::none_of(problem.requests[next].options, can_go_wrong);
       ++next) {
    if (requests.emplace_back(ways_to_meet(hand, next, work)).empty()) return false;
  }
  if (!problem.budgets.empty() && !stays_within_budgets(hand, requests, work)) return false;
  if (requests.size() == 1) return true;
  Matching matching(hand, work);
  return std::ranges::all_of(requests, [&](const auto& ways) { return matching.add(ways); });
}

}  // namespace berth::kube
