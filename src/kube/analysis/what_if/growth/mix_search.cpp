#include "kube/analysis/what_if/growth/mix_search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

namespace berth::kube::what_if {
namespace {

// How many typical pods' worth of a node stays unused, to begin with.
constexpr double kUsualWaste = 0.5;

std::vector<bool> offers_in(const Mix& mix) { return {mix.begin(), mix.end()}; }

// Sums favour opposites, such as many cores on one type and much memory on another. But the
// scheduler does not sort pods so: it spreads them by shares and by counts, and fills like nodes
// best. So these lean to each type, and to each two of one size that are neighbours in memory.
std::vector<Leaning> leanings_for(std::span<const Offer> offers) {
  constexpr std::size_t kMostLeanings = 256;
  // For each size, to half a power of two, the types by their memory.
  std::map<std::int64_t, std::set<std::pair<Amount, std::size_t>>> sizes;
  std::set<std::size_t> types;
  for (const Offer& offer : offers) {
    if (!types.insert(offer.type).second) continue;
    const Amounts& amounts = offer.blueprints.front().node.allocatable;
    const auto cpu = static_cast<double>(std::max<Amount>(amounts[kCpu], 1));
    sizes[std::lround(2 * std::log2(cpu))].emplace(amounts[kMemory], offer.type);
  }
  std::vector<Leaning> leanings;
  const auto lean_to = [&](std::size_t one, std::size_t other) {
    Leaning& leaning = leanings.emplace_back(Leaning{kUsualWaste});
    for (const Offer& offer : offers) {
      leaning.favoured.push_back(offer.type == one || offer.type == other);
    }
  };
  for (const auto& [size, alike] : sizes | std::views::reverse) {
    for (auto each = alike.begin(); each != alike.end() && leanings.size() < kMostLeanings;
         ++each) {
      lean_to(each->second, each->second);
      if (each != alike.begin()) lean_to(std::prev(each)->second, each->second);
    }
  }
  return leanings;
}

// The scheduler spreads pods and takes them as they come, so sums only suggest a mix. Each one that
// they suggest is tried, and kept if it does as well as the best so far.
class MixSearch {
 public:
  MixSearch(Fitting& fitting, const NodeDemand& demand, const Market& market,
            std::span<const Offer> offers, std::int64_t most_effort)
      : fitting_(fitting),
        demand_(demand),
        market_(market),
        offers_(offers),
        most_effort_(most_effort),
        best_(offers.size()) {}

  FoundMix run() && {
    grow();
    try_to_place_all();
    if (sum_of(best_) == 0) return {best_, 0, true};
    if (market_.offers() > 1) try_shapes();
    thin_out();
    trade();
    return finish();
  }

 private:
  // A saving that is worth an attempt while larger ones may be left, as a share of the whole.
  static constexpr double kCoarseShare = 0.004;
  // Past this, there are too many mixes to go through them all.
  static constexpr std::int64_t kFewNodes = 64;

  // The proportions that a leaning gives, and what is known of them.
  struct Shape {
    Leaning leaning;
    Mix mix;
    // A cost at which it is too small, and the least that the pods left over then need.
    double too_little = 0;
    double lacking = 0;
  };

  bool has_effort() const { return fitting_.effort() < most_effort_; }
  // Whether a further attempt at a near mix is worth its time.
  bool may_improve() const {
    return has_effort() && market_.price_of(best_) * (1 - kCoarseShare / 4) > bound_;
  }
  // The point at which so much of the effort that is left has been spent.
  std::int64_t effort_after(double share) const {
    const auto left = static_cast<double>(most_effort_ - fitting_.effort());
    return fitting_.effort() + static_cast<std::int64_t>(share * left);
  }

  void adopt(Mix mix, std::vector<std::int64_t> placed) {
    best_ = std::move(mix);
    if (placed == placed_) return;
    placed_ = std::move(placed);
    least_ = demand_.least(placed_);
    likely_ = demand_.likely(placed_);
    bound_ = market_.lower_bound(least_);
  }

  // Adds nodes until no further one would help. Pods that come early spread over all nodes, also
  // over those that were meant for the pods that are left. So each round adds more for them.
  void grow() {
    constexpr double kGrowth = 3;
    Mix mix = best_;
    for (int round = 0;; ++round) {
      const OfferSet available = market_.still_available(mix);
      Fitting::Result result = fitting_.attempt(mix, demand_, available);
      const Needs needs = demand_.likely(result.wants, available);
      Mix more = round == 0 && !needs.empty()
                     ? shapes_for(needs).front().mix
                     : market_.extended(
                           mix, needs, {kUsualWaste, std::pow(kGrowth, round - 1), offers_in(mix)});
      tried_.insert(mix);
      if (more == mix) {
        // Nodes that help nobody are no answer.
        if (sum_of(result.placed) == 0) mix = best_;
        return adopt(std::move(mix), std::move(result.placed));
      }
      mix = std::move(more);
    }
  }

  // Returns whether it is the best now: it places more pods, or the same for less. If it is tried
  // and is not, `left` gets the pods of each batch that it lacks.
  bool consider(const Mix& mix, std::vector<std::int64_t>* left = nullptr) {
    if (!market_.allows(mix) || !meets(mix, least_) || !tried_.insert(mix).second) return false;
    std::vector<std::int64_t> placed = fitting_.attempt(mix, demand_).placed;
    if (sum_of(placed) > sum_of(placed_) ||
        (placed == placed_ && market_.cost_of(mix) < market_.cost_of(best_))) {
      adopt(mix, std::move(placed));
      return true;
    }
    for (std::size_t i = 0; left != nullptr && i < placed.size(); ++i) {
      left->push_back(std::max<std::int64_t>(placed_[i] - placed[i], 0));
    }
    return false;
  }

  // A type's limit may have gone to the wrong pods, or a pod may need company that a larger node
  // has room for.
  void try_to_place_all() {
    const std::vector<std::int64_t> hopeful = demand_.hopeful();
    try_to_place(hopeful);
    // If the limits rule that out, they may still allow one more.
    if (std::ranges::count(market_.still_available(best_), false) == 0) return;
    for (std::size_t batch = 0; batch < hopeful.size() && has_effort(); ++batch) {
      std::vector<std::int64_t> sought = placed_;
      if (sought[batch]++ < hopeful[batch] && sought != hopeful) try_to_place(sought);
    }
  }

  void try_to_place(const std::vector<std::int64_t>& sought) {
    if (sum_of(sought) <= sum_of(placed_) || sum_of(best_) > kFewNodes) return;
    double dearest = 0;
    for (std::size_t i = 0; i < market_.offers(); ++i) {
      dearest = std::max(dearest, market_.cost_of(i));
    }
    const auto left = static_cast<double>(sum_of(sought) - sum_of(placed_));
    const std::int64_t until = effort_after(0.25);
    market_.enumerate(demand_.least(sought), 2 * market_.cost_of(best_) + (left + 1) * dearest,
                      [&](const Mix& mix) {
                        consider(mix);
                        return sum_of(placed_) < sum_of(sought) && fitting_.effort() < until;
                      });
  }

  // The cheapest by the sums first, and each set of offers once.
  std::vector<Shape> shapes_for(const Needs& needs) const {
    std::vector<Shape> all;
    for (Leaning& leaning : leanings_for(offers_)) {
      Mix mix = market_.extended(Mix(best_.size()), needs, leaning);
      all.push_back({std::move(leaning), std::move(mix)});
    }
    std::ranges::stable_sort(all, {}, [&](const Shape& each) { return market_.cost_of(each.mix); });
    std::set<std::vector<bool>> seen;
    std::erase_if(all, [&](const Shape& each) {
      // A node or two that only round the sums up make no other shape.
      std::vector<bool> main;
      for (const std::int64_t count : each.mix) main.push_back(50 * count > sum_of(each.mix));
      return !seen.insert(std::move(main)).second;
    });
    return all;
  }

  // Of that shape, for at most that cost.
  Mix sized(const Shape& shape, double cost) const {
    Leaning leaning = shape.leaning;
    leaning.scale = std::max(cost / market_.cost_of(shape.mix), 1.0);
    Mix mix = market_.extended(Mix(best_.size()), likely_, leaning);
    for (double excess = market_.cost_of(mix) - cost; excess > 0;
         excess = market_.cost_of(mix) - cost) {
      const double nodes = excess / market_.cost_of(mix) * static_cast<double>(sum_of(mix));
      mix = Market::thinned(std::move(mix), std::max<std::int64_t>(std::lround(nodes / 2), 1),
                            likely_);
    }
    return mix;
  }

  // Each shape is tried a little above the bound. What it leaves over there says more than whether
  // it works, so the best of them are then sized until they do.
  void try_shapes() {
    constexpr double kFirstMargin = 1.015;
    constexpr std::size_t kMostSized = 3;
    std::vector<Shape> tried;
    const std::int64_t until = effort_after(0.3);
    for (Shape& shape : shapes_for(likely_)) {
      const double least = market_.cost_of(
          market_.extended(Mix(best_.size()), likely_, {0, 1, shape.leaning.favoured}));
      shape.too_little = least * kFirstMargin;
      if (!may_improve() || (fitting_.effort() >= until && !tried.empty())) break;
      if (shape.too_little >= market_.cost_of(best_)) continue;
      std::vector<std::int64_t> left;
      if (consider(sized(shape, shape.too_little), &left)) continue;
      if (!left.empty()) {
        shape.lacking =
            market_.cost_of(market_.extended(Mix(best_.size()), demand_.likely(left), {}));
      }
      tried.push_back(std::move(shape));
    }
    std::ranges::stable_sort(tried, {},
                             [](const Shape& each) { return each.too_little + each.lacking; });
    tried.resize(std::min(tried.size(), kMostSized));
    for (const Shape& shape : tried) size_up(shape, /*is_first=*/&shape == tried.data());
  }

  // Halves the gap between a cost that is too little and the best. Any shape but the first must
  // start by beating the best.
  void size_up(const Shape& shape, bool is_first) {
    const auto step = [&] { return kCoarseShare * market_.cost_of(best_); };
    double too_little = shape.too_little + shape.lacking / 2;
    if (too_little + step() >= market_.cost_of(best_)) return;
    if (!is_first && !(may_improve() && consider(sized(shape, market_.cost_of(best_) - step())))) {
      return;
    }
    double stride = std::max(shape.lacking, 4 * step());
    for (; may_improve() && market_.cost_of(best_) - too_little > step(); stride *= 2) {
      const double cost = std::min(too_little + stride, (too_little + market_.cost_of(best_)) / 2);
      if (!consider(sized(shape, cost))) too_little = cost;
    }
  }

  // Takes nodes away: ever more at a time while that works, and then ever fewer.
  void thin_out() {
    const auto goes_on = [&] { return may_improve() || market_.offers() == 1; };
    const double few = market_.offers() == 1 ? 1.0 / 64 : kCoarseShare;
    auto stride = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(few * static_cast<double>(sum_of(best_)))));
    for (bool is_speeding = true; stride > 0 && goes_on();) {
      const bool works = consider(Market::thinned(best_, stride, likely_));
      is_speeding &= works;
      if (is_speeding) {
        stride *= 2;
      } else if (!works || stride > 1) {
        stride /= 2;
      }
    }
  }

  // The mixes in which so many nodes of one offer have gone, or made way for cheaper ones of
  // another. Those with the most room come first.
  std::vector<Mix> trades(std::int64_t stride) const {
    constexpr std::size_t kMostTrades = 6;
    const double saving = stride > 1 ? kCoarseShare * market_.cost_of(best_) : 0;
    std::vector<std::pair<double, Mix>> ranked;
    for (std::size_t from = 0; from < best_.size(); ++from) {
      const std::int64_t count = std::min(stride, best_[from]);
      const double freed = static_cast<double>(count) * market_.cost_of(from) - saving;
      for (std::size_t to = 0; to < best_.size() && freed > 0; ++to) {
        Mix mix = best_;
        mix[from] -= count;
        const double others = std::ceil(std::min(freed / market_.cost_of(to), 1e9)) - 1;
        if (to != from) mix[to] += static_cast<std::int64_t>(others);
        if ((to != from && others == 0) || tried_.contains(mix)) continue;
        if (market_.allows(mix) && meets(mix, least_)) {
          ranked.emplace_back(headroom(mix, likely_, kUsualWaste), std::move(mix));
        }
      }
    }
    std::ranges::sort(ranked, std::greater());
    std::vector<Mix> mixes;
    for (auto& [room, mix] : std::span(ranked).first(std::min(ranked.size(), kMostTrades))) {
      mixes.push_back(std::move(mix));
    }
    return mixes;
  }

  void trade() {
    const auto most = static_cast<std::uint64_t>(std::ranges::max(best_));
    const auto works = [this](const Mix& mix) { return may_improve() && consider(mix); };
    for (auto stride = static_cast<std::int64_t>(std::bit_floor(most)); stride > 0; stride /= 2) {
      while (may_improve() && std::ranges::any_of(trades(stride), works)) thin_out();
    }
  }

  // Goes through all cheaper mixes, if they are few.
  FoundMix finish() {
    double bound = bound_;
    bool is_cheapest = false;
    if (sum_of(best_) <= kFewNodes) {
      const std::int64_t placed = sum_of(placed_);
      std::optional<double> first_price;
      const auto visit = [&](const Mix& mix) {
        if (!first_price) first_price = market_.price_of(mix);
        is_cheapest = has_effort() && consider(mix);
        return has_effort() && !is_cheapest;
      };
      const bool saw_all = market_.enumerate(Needs(least_), market_.cost_of(best_), visit);
      if (saw_all && !first_price) first_price = market_.price_of(best_);
      // Cheaper mixes were ruled out only for the pods that were sought.
      is_cheapest = (is_cheapest || saw_all) && sum_of(placed_) == placed;
      // If the pods could all have room elsewhere, the sums call for no node.
      if (first_price && !least_.empty()) bound = std::max(bound, *first_price);
    }
    const double price = market_.price_of(best_);
    return {best_, std::min(bound, price), is_cheapest || price <= bound * (1 + 1e-9)};
  }

  Fitting& fitting_;
  const NodeDemand& demand_;
  const Market& market_;
  std::span<const Offer> offers_;
  std::int64_t most_effort_;
  Mix best_;
  // Of each batch, with the best mix, and what those pods need.
  std::vector<std::int64_t> placed_;
  Needs least_;
  Needs likely_;
  double bound_ = 0;
  std::set<Mix> tried_;
};

}  // namespace

FoundMix search_mix(Fitting& fitting, const NodeDemand& demand, const Market& market,
                    std::span<const Offer> offers, std::int64_t most_effort) {
  return MixSearch(fitting, demand, market, offers, most_effort).run();
}

}  // namespace berth::kube::what_if
