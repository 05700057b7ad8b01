#include "kube/analysis/what_if/growth/mix.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <queue>

namespace berth::kube::what_if {
namespace {

// Sums of doubles are compared with this much give, and always in the mix's favour.
constexpr double kGive = 1e-9;
constexpr double kNever = std::numeric_limits<double>::infinity();

double sum_over(const Mix& mix, std::span<const double> per_node) {
  double sum = 0;
  for (std::size_t i = 0; i < mix.size(); ++i) sum += static_cast<double>(mix[i]) * per_node[i];
  return sum;
}

double usable(const Inequality& need, std::size_t offer, double waste) {
  return std::max(need.per_node[offer] - waste * need.grain, need.per_node[offer] / 2);
}

// A search over mixes in the order of their cost. A step has settled the counts of the offers
// before its own, and may yet take more of its own and of the later ones.
class Enumeration {
 public:
  Enumeration(const Market& market, const Needs& needs, double ceiling)
      : market_(market), needs_(needs), ceiling_(ceiling) {
    for (const Inequality& need : needs) {
      std::vector<double>& rates = best_rates_.emplace_back(market.offers() + 1, kNever);
      for (std::size_t i = market.offers(); i-- > 0;) {
        const double own = need.per_node[i] > 0 ? market.cost_of(i) / need.per_node[i] : kNever;
        rates[i] = std::min(own, rates[i + 1]);
      }
    }
  }

  bool run(const std::function<bool(const Mix&)>& visit) {
    // About a tenth of a second.
    constexpr std::size_t kMostWork = 100'000'000;
    constexpr std::size_t kWorkOfAStep = 200;
    push({});
    for (; !queue_.empty(); work_ += kWorkOfAStep) {
      if (work_ > kMostWork) return false;
      const auto [floor, position] = queue_.top();
      queue_.pop();
      const Step step = steps_[position];
      const Mix mix = mix_at(position);
      work_ += mix.size();
      if (!market_.allows(mix)) continue;
      if (step.count != 0 && step.is_enough && !visit(mix)) return false;
      push({step.earlier, step.offer, step.count + 1, step.cost + market_.cost_of(step.offer)});
      if (step.offer + 1 == market_.offers()) continue;
      push({step.count != 0 ? position : step.earlier, step.offer + 1, 0, step.cost});
    }
    return true;
  }

 private:
  static constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

  struct Step {
    // The one that has settled the last count that is not 0.
    std::size_t earlier = kNone;
    std::size_t offer = 0;
    std::int64_t count = 0;
    double cost = 0;
    bool is_enough = false;
  };

  Mix mix_at(std::size_t position) const {
    Mix mix(market_.offers());
    for (; position != kNone; position = steps_[position].earlier) {
      mix[steps_[position].offer] = steps_[position].count;
    }
    return mix;
  }

  // It is ranked by its cost plus the least that any one need still takes.
  void push(Step step) {
    double rest = 0;
    step.is_enough = true;
    for (std::size_t i = 0; i < needs_.size(); ++i) {
      double lacking = needs_[i].bound * (1 - kGive);
      for (const Step* each = &step; each != nullptr; ++work_) {
        lacking -= static_cast<double>(each->count) * needs_[i].per_node[each->offer];
        each = each->earlier != kNone ? &steps_[each->earlier] : nullptr;
      }
      if (lacking <= 0) continue;
      step.is_enough = false;
      rest = std::max(rest, lacking * best_rates_[i][step.offer]);
    }
    if (!(step.cost + rest < ceiling_)) return;
    queue_.emplace(step.cost + rest, steps_.size());
    steps_.push_back(step);
  }

  const Market& market_;
  const Needs& needs_;
  double ceiling_;
  // For each need and offer, the least cost of a unit from that offer or a later one.
  std::vector<std::vector<double>> best_rates_;
  std::vector<Step> steps_;
  using Entry = std::pair<double, std::size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
  std::size_t work_ = 0;
};

}  // namespace

std::int64_t sum_of(std::span<const std::int64_t> counts) {
  return std::reduce(counts.begin(), counts.end());
}

double headroom(const Mix& mix, const Needs& needs, double waste) {
  double least = kNever;
  for (const Inequality& need : needs) {
    double sum = 0;
    for (std::size_t i = 0; i < mix.size(); ++i) {
      sum += static_cast<double>(mix[i]) * usable(need, i, waste);
    }
    least = std::min(least, sum / need.bound);
  }
  return least;
}

bool meets(const Mix& mix, const Needs& needs) { return headroom(mix, needs, 0) >= 1 - kGive; }

Market::Market(std::vector<double> prices, std::span<const double> sizes,
               std::vector<Inequality> limits, std::int64_t most_each)
    : prices_(std::move(prices)), limits_(std::move(limits)), most_each_(most_each) {
  // Far below any difference of prices, and far above the errors of their sums.
  constexpr double kTieBreak = 1e-9;
  const double dearest = std::ranges::max(prices_);
  const double largest = std::max(std::ranges::max(sizes), 1.0);
  for (std::size_t i = 0; i < offers(); ++i) {
    const double tie_break = kTieBreak * (dearest > 0 ? dearest : 1) * (1 + sizes[i] / largest);
    costs_.push_back(prices_[i] + tie_break);
  }
}

double Market::price_of(const Mix& mix) const { return sum_over(mix, prices_); }

double Market::cost_of(const Mix& mix) const { return sum_over(mix, costs_); }

bool Market::allows(const Mix& mix) const {
  return std::ranges::max(mix) <= most_each_ &&
         std::ranges::all_of(limits_, [&](const Inequality& limit) {
           return sum_over(mix, limit.per_node) <= limit.bound;
         });
}

std::vector<bool> Market::still_available(const Mix& mix) const {
  std::vector<bool> available;
  available.reserve(offers());
  for (const std::int64_t count : mix) available.push_back(count < most_each_);
  for (const Inequality& limit : limits_) {
    const double left = limit.bound - sum_over(mix, limit.per_node);
    for (std::size_t i = 0; i < offers(); ++i) {
      if (limit.per_node[i] > left) available[i] = false;
    }
  }
  return available;
}

// Where the limits do not allow all, each need may be left unmet at a cost that no node comes near.
std::vector<double> Market::fractions(const Mix& mix, Needs needs,
                                      std::vector<double> costs) const {
  constexpr double kPenalty = 1000;
  std::vector<Inequality> left = limits_;
  for (Inequality& limit : left) limit.bound -= sum_over(mix, limit.per_node);
  if (std::optional<Relaxation> whole = relax(costs, needs, left)) return std::move(whole->counts);
  costs.resize(offers() + needs.size(), kPenalty * std::ranges::max(costs));
  for (std::size_t i = 0; i < needs.size(); ++i) {
    const double unit = std::max(std::ranges::max(needs[i].per_node), 1.0);
    needs[i].per_node.resize(costs.size());
    needs[i].per_node[offers() + i] = unit;
  }
  return relax(costs, needs, left).value_or(Relaxation{std::vector<double>(offers())}).counts;
}

// Takes one node after another: that which meets most of what is left, for its cost.
void Market::top_up(Mix& mix, Needs& needs, std::span<const double> costs) const {
  while (true) {
    std::erase_if(needs, [](const Inequality& need) { return need.bound <= kGive; });
    const std::vector<bool> available = still_available(mix);
    std::vector<double> worth(offers());
    for (const Inequality& need : needs) {
      for (std::size_t i = 0; i < offers(); ++i) {
        if (available[i]) worth[i] += std::min(need.per_node[i] / need.bound, 1.0) / costs[i];
      }
    }
    const auto best = static_cast<std::size_t>(std::ranges::max_element(worth) - worth.begin());
    if (worth[best] == 0) return;
    ++mix[best];
    for (Inequality& need : needs) need.bound -= need.per_node[best];
  }
}

Mix Market::extended(Mix mix, Needs needs, const Leaning& leaning) const {
  constexpr double kDisfavour = 4;
  std::vector<double> costs = costs_;
  for (std::size_t i = 0; i < leaning.favoured.size(); ++i) {
    if (!leaning.favoured[i]) costs[i] *= kDisfavour;
  }
  for (Inequality& need : needs) {
    need.bound *= leaning.scale;
    for (std::size_t i = 0; i < offers(); ++i) need.per_node[i] = usable(need, i, leaning.waste);
  }
  const std::vector<double> counts = fractions(mix, needs, costs);
  for (std::size_t i = 0; i < offers(); ++i) {
    const double whole = std::min(std::floor(counts[i]), static_cast<double>(most_each_ - mix[i]));
    mix[i] += static_cast<std::int64_t>(whole);
    for (Inequality& need : needs) need.bound -= whole * need.per_node[i];
  }
  top_up(mix, needs, costs);
  return mix;
}

// Each offer loses in proportion to its count, so that the mix keeps its shape, but none loses a
// node that some need cannot do without while another offer has one to spare.
Mix Market::thinned(Mix mix, std::int64_t count, const Needs& needs) {
  const Mix before = mix;
  std::vector<double> surplus;
  surplus.reserve(needs.size());
  for (const Inequality& need : needs) {
    surplus.push_back(sum_over(mix, need.per_node) - need.bound * (1 - kGive));
  }
  const auto rank = [&](std::size_t offer) {
    bool is_spare = true;
    for (std::size_t i = 0; i < needs.size(); ++i) {
      is_spare &= needs[i].per_node[offer] <= std::max(surplus[i], 0.0);
    }
    const double kept = static_cast<double>(mix[offer] - 1) / static_cast<double>(before[offer]);
    return std::tuple(is_spare, kept, offer);
  };
  for (count = std::min(count, sum_of(mix)); count > 0; --count) {
    std::tuple<bool, double, std::size_t> best(false, -1, 0);
    for (std::size_t offer = 0; offer < mix.size(); ++offer) {
      if (mix[offer] != 0) best = std::max(best, rank(offer));
    }
    const std::size_t offer = std::get<2>(best);
    --mix[offer];
    for (std::size_t i = 0; i < needs.size(); ++i) surplus[i] -= needs[i].per_node[offer];
  }
  return mix;
}

double Market::lower_bound(const Needs& needs) const {
  return relax(prices_, needs, limits_).value_or(Relaxation()).cost;
}

bool Market::enumerate(const Needs& needs, double ceiling,
                       const std::function<bool(const Mix&)>& visit) const {
  return Enumeration(*this, needs, ceiling).run(visit);
}

}  // namespace berth::kube::what_if
