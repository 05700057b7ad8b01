#pragma once

#include <cstdint>
#include <functional>

#include "kube/analysis/what_if/growth/simplex.h"

// The arithmetic of buying nodes. It knows nothing of pods but sums, so whatever it finds must
// still be proved by scheduling.

namespace berth::kube::what_if {

// How many nodes of each offer.
using Mix = std::vector<std::int64_t>;
using Needs = std::vector<Inequality>;

std::int64_t sum_of(std::span<const std::int64_t> counts);
bool meets(const Mix& mix, const Needs& needs);
// How many times over it meets the need that it meets least. `waste` is as in a Leaning.
double headroom(const Mix& mix, const Needs& needs, double waste);

// How to read needs when they are turned into nodes.
struct Leaning {
  // How many typical pods' worth of each node is taken to stay unused.
  double waste = 0;
  // The needs count so many times.
  double scale = 1;
  // If not empty: the other offers are taken only for what these cannot do.
  std::vector<bool> favoured;
};

// The mixes that may be bought, and what they cost.
class Market {
 public:
  // Of two mixes with one price, that with the smaller sum of `sizes` costs less. No offer is of
  // use more than `most_each` times.
  Market(std::vector<double> prices, std::span<const double> sizes, std::vector<Inequality> limits,
         std::int64_t most_each);

  std::size_t offers() const { return prices_.size(); }
  double price_of(const Mix& mix) const;
  double cost_of(const Mix& mix) const;
  double cost_of(std::size_t offer) const { return costs_[offer]; }
  bool allows(const Mix& mix) const;
  // For each offer, whether the mix may have one more.
  std::vector<bool> still_available(const Mix& mix) const;

  // The mix with further nodes that meet the needs cheaply, as far as the limits allow.
  Mix extended(Mix mix, Needs needs, const Leaning& leaning) const;
  // Without the `count` nodes that the needs miss least.
  static Mix thinned(Mix mix, std::int64_t count, const Needs& needs);
  // No mix that meets the needs has a lower price.
  double lower_bound(const Needs& needs) const;

  // Visits the mixes that meet the needs and cost less than `ceiling`, the cheapest first, while
  // `visit` returns true. Returns whether it has visited them all.
  bool enumerate(const Needs& needs, double ceiling,
                 const std::function<bool(const Mix&)>& visit) const;

 private:
  std::vector<double> fractions(const Mix& mix, Needs needs, std::vector<double> costs) const;
  void top_up(Mix& mix, Needs& needs, std::span<const double> costs) const;

  std::vector<double> prices_;
  std::vector<double> costs_;
  std::vector<Inequality> limits_;
  std::int64_t most_each_;
};

}  // namespace berth::kube::what_if
