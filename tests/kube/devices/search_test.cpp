// The search for devices against one that tries everything.

#include "kube/devices/search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "kube/devices/leaking_search.h"
#include "kube/model/device_claims.h"
#include "random.h"

namespace berth::kube {
namespace {

using Problem = DeviceProblem;
using Ending = DeviceSolution::Kind;
using Pick = DeviceSolution::Pick;
using Standing = Problem::Candidate::Kind;

Quantity units(std::int64_t count) { return Quantity::from_units(count); }

// It keeps nothing but its picks, and works everything out from them afresh.
class ExhaustiveSearch {
 public:
  explicit ExhaustiveSearch(const Problem& problem) : problem_(problem) {}

  DeviceSolution run() {
    const Ending ending = meet(0);
    if (ending == Ending::kFault || ending == Ending::kMisfit) return {ending, {picks_.back()}};
    return {ending, {picks_.begin(), picks_.end()}};
  }

  bool accepts(const DeviceSolution& solution) {
    return std::ranges::all_of(solution.picks, [&](const Pick& pick) {
      picks_.push_back(pick);
      return candidate(pick).kind == Standing::kUsable && is_last_free() && is_affordable() &&
             keeps_constraints();
    });
  }

 private:
  const Problem::Option& option(const Pick& pick) const {
    return problem_.requests[pick.request].options[pick.option];
  }
  const Problem::Candidate& candidate(const Pick& pick) const {
    return option(pick).candidates[pick.candidate];
  }
  std::uint32_t claim(const Pick& pick) const { return problem_.requests[pick.request].claim; }

  bool is_last_free() const {
    const Pick& last = picks_.back();
    const std::uint32_t device = candidate(last).device;
    return std::none_of(picks_.begin(), picks_.end() - 1, [&](const Pick& other) {
      return candidate(other).device == device && !problem_.devices[device].is_shareable &&
             (!option(last).is_admin || claim(other) == claim(last));
    });
  }

  bool is_affordable() const {
    std::map<std::uint32_t, Quantity> drawn;
    std::set<std::uint32_t> seen;
    for (const Pick& pick : picks_) {
      const Problem::Device& device = problem_.devices[candidate(pick).device];
      for (const auto& [budget, amount] : candidate(pick).shares) drawn[budget] += amount;
      if (!seen.insert(candidate(pick).device).second && device.is_shareable) continue;
      for (const auto& [budget, amount] : device.draws) drawn[budget] += amount;
    }
    return std::ranges::all_of(
        drawn, [&](const auto& each) { return each.second <= problem_.budgets[each.first].left; });
  }

  bool keeps_constraints() const {
    std::map<std::uint32_t, std::multiset<std::int32_t>> values;
    for (const Pick& pick : picks_) {
      for (const std::uint32_t which : option(pick).constraints) {
        values[which].insert(problem_.constraints[which].values[candidate(pick).device]);
      }
    }
    return std::ranges::all_of(values, [&](const auto& each) {
      const std::set<std::int32_t> distinct(each.second.begin(), each.second.end());
      return !distinct.contains(Problem::Constraint::kNoValue) &&
             distinct.size() ==
                 (problem_.constraints[each.first].is_distinct ? each.second.size() : 1);
    });
  }

  Ending meet(std::uint32_t request) {
    if (request == problem_.requests.size()) return Ending::kFound;
    for (std::uint32_t i = 0; i < problem_.requests[request].options.size(); ++i) {
      const Pick first{request, i, 0};
      const std::int64_t size = option(first).size();
      const Ending ending = size == 0 ? Ending::kNone : take(first, size);
      if (ending != Ending::kNone) return ending;
    }
    return Ending::kNone;
  }

  Ending take(Pick pick, std::int64_t needed) {
    if (needed == 0) return meet(pick.request + 1);
    const bool is_for_all = !option(pick).count;
    const std::size_t end = is_for_all ? pick.candidate + 1 : option(pick).candidates.size();
    for (; pick.candidate < end; ++pick.candidate) {
      picks_.push_back(pick);
      if (is_last_free() && candidate(pick).kind == Standing::kFault) return Ending::kFault;
      if (is_last_free() && candidate(pick).kind == Standing::kUsable && is_affordable()) {
        const Ending misfit = is_for_all ? Ending::kMisfit : Ending::kNone;
        const Ending ending =
            keeps_constraints() ? take({pick.request, pick.option, pick.candidate + 1}, needed - 1)
                                : misfit;
        if (ending != Ending::kNone) return ending;
      }
      picks_.pop_back();
    }
    return Ending::kNone;
  }

  const Problem& problem_;
  std::vector<Pick> picks_;
};

// With few kinds of device, so that many are alike.
class RandomProblem {
 public:
  explicit RandomProblem(std::uint64_t seed) : random_(seed) {}

  Problem make() && {
    const bool has_counters = random_.chance(40);
    for (std::uint32_t i = 0; has_counters && i < kCounters; ++i) {
      problem_.budgets.push_back({units(random_.between(2, 7)), i % 2});
    }
    const bool has_shares = random_.chance(25);
    for (std::int64_t left = random_.between(2, 8); left > 0; --left) {
      add_device(has_counters, has_shares && random_.chance(50));
    }
    for (std::size_t left = random_.below(3); left > 0; --left) add_constraint();
    std::uint32_t claim = 0;
    for (std::int64_t left = random_.between(1, 4); left > 0; --left) {
      Problem::Request request{claim};
      for (int options = random_.pick({1, 1, 2, 3}); options > 0; --options) {
        request.options.push_back(option());
      }
      problem_.requests.push_back(std::move(request));
      if (random_.chance(30)) ++claim;
    }
    return std::move(problem_);
  }

 private:
  static constexpr std::uint32_t kCounters = 4;

  void add_device(bool has_counters, bool is_shareable) {
    const auto kind = static_cast<std::uint32_t>(random_.below(3));
    kinds_.push_back(kind);
    Problem::Device& device = problem_.devices.emplace_back(Problem::Device{is_shareable});
    if (has_counters && kind != 0) {
      const std::uint32_t first = random_.pick({0U, 2U});
      device.draws = {{first, units(kind)}, {first + 1, units(1)}};
    }
    capacities_.push_back(static_cast<std::uint32_t>(problem_.budgets.size()));
    if (is_shareable) problem_.budgets.push_back({units(random_.between(2, 3)), 2});
  }

  void add_constraint() {
    Problem::Constraint constraint{random_.chance(25)};
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      const std::size_t value = random_.below(constraint.is_distinct ? kinds_.size() : 2);
      constraint.values.push_back(random_.chance(5) ? Problem::Constraint::kNoValue
                                                    : static_cast<std::int32_t>(value));
    }
    problem_.constraints.push_back(std::move(constraint));
  }

  Problem::Option option() {
    Problem::Option option{.is_admin = random_.chance(10)};
    if (random_.chance(88)) option.count = random_.pick({1, 1, 2, 2, 3});
    for (std::uint32_t i = 0; i < problem_.constraints.size(); ++i) {
      if (random_.chance(60)) option.constraints.push_back(i);
    }
    const std::size_t wanted_kinds = random_.pick<std::size_t>({1, 3, 6, 7, 7});
    const std::int64_t share = random_.between(1, 2);
    for (std::uint32_t device = 0; device < kinds_.size(); ++device) {
      if ((wanted_kinds >> kinds_[device] & 1U) == 0) continue;
      Problem::Candidate& candidate = option.candidates.emplace_back(Problem::Candidate{device});
      if (random_.chance(2)) candidate.kind = option.count ? Standing::kFault : Standing::kBarred;
      if (problem_.devices[device].is_shareable) {
        candidate.shares.push_back({capacities_[device], units(share)});
      }
    }
    return option;
  }

  Random random_;
  Problem problem_;
  std::vector<std::uint32_t> kinds_;
  std::vector<std::uint32_t> capacities_;
};

// So many like devices, of which the first half and the second differ in one attribute.
Problem like_devices(std::uint32_t devices, std::initializer_list<std::int64_t> counts) {
  Problem problem{.devices = Problem::Few<Problem::Device>(devices), .constraints = {{}}};
  Problem::Option any;
  for (std::uint32_t i = 0; i < devices; ++i) {
    problem.constraints.front().values.push_back(i < devices / 2 ? 0 : 1);
    any.candidates.push_back({i});
  }
  for (const std::int64_t count : counts) {
    any.count = count;
    problem.requests.push_back({static_cast<std::uint32_t>(problem.requests.size()), {any}});
  }
  return problem;
}

TEST(DeviceSearch, ComesUponWhatAnExhaustiveOneDoes) {
  std::map<Ending, int> endings;
  DeviceSearch search;
  for (std::uint64_t seed = 0; seed < 6000; ++seed) {
    const Problem problem = RandomProblem(seed).make();
    const DeviceSolution solution = search.solve(problem);
    ASSERT_TRUE(solution == ExhaustiveSearch(problem).run()) << "seed " << seed;
    ++endings[solution.kind];
  }
  for (const Ending ending : {Ending::kNone, Ending::kFound, Ending::kFault, Ending::kMisfit}) {
    EXPECT_GT(endings[ending], 50) << static_cast<int>(ending);
  }
}

TEST(DeviceSearch, RefusesTheImpossibleWithoutTryingLikeDevicesInTurn) {
  EXPECT_EQ(DeviceSearch().solve(like_devices(31, {32})).kind, Ending::kNone);
  EXPECT_EQ(DeviceSearch().solve(like_devices(64, {20, 20, 20, 5})).kind, Ending::kNone);
  Problem split = like_devices(60, {31});
  split.requests.front().options.front().constraints = {0};
  EXPECT_EQ(DeviceSearch().solve(split).kind, Ending::kNone);
  EXPECT_EQ(DeviceSearch().solve(like_devices(64, {20, 20, 20, 4})).picks.size(), 64U);
}

TEST(DeviceSearch, GivesAClaimNoMoreDevicesThanTheApiAllows) {
  Problem problem = like_devices(64, {kMostClaimDevices, 1});
  EXPECT_EQ(DeviceSearch().solve(problem).kind, Ending::kFound);
  problem.requests.back().claim = 0;
  EXPECT_EQ(DeviceSearch().solve(problem).kind, Ending::kNone);
}

TEST(DeviceSearch, WithLeaksLosesSolutionsButInventsNone) {
  int lost = 0;
  for (std::uint64_t seed = 0; seed < 6000; ++seed) {
    const Problem problem = RandomProblem(seed).make();
    const std::optional<DeviceSolution> leaking = solve_with_leaks(problem);
    if (!leaking) continue;
    EXPECT_TRUE(ExhaustiveSearch(problem).accepts(*leaking)) << "seed " << seed;
    lost += static_cast<int>(leaking->kind != DeviceSearch().solve(problem).kind);
  }
  EXPECT_GT(lost, 0);
}

}  // namespace
}  // namespace berth::kube
