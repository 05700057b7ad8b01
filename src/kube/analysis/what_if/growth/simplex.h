#pragma once

#include <optional>
#include <span>
#include <vector>

namespace berth::kube::what_if {

// About a sum over nodes. Whoever holds it says whether the sum must reach the bound or stay
// within.
struct Inequality {
  // What one node of each offer adds.
  std::vector<double> per_node;
  double bound = 0;
  // Of one that is about a resource: how much of it a typical pod takes.
  double grain = 0;
};

struct Relaxation {
  // Of each offer, in fractions of a node.
  std::vector<double> counts;
  // No counts that meet the inequalities cost less.
  double cost = 0;
};

// The cheapest counts whose sums reach all `needs` and stay within all `limits`. No cost may be
// negative. nullopt if there are no such counts.
std::optional<Relaxation> relax(std::span<const double> costs, std::span<const Inequality> needs,
                                std::span<const Inequality> limits);

}  // namespace berth::kube::what_if
