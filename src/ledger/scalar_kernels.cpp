#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "ledger/kernels.h"

namespace berth {
namespace {

using Demands = Kernels::Demands;

std::size_t row_at(Rows rows, std::size_t i) {
  return rows.list != nullptr ? index(rows.list[i]) : i;
}

Amount used_after(const Demand& demand, std::size_t row) {
  return static_cast<Amount>(
      std::min<Sum>(Sum{demand.used[row]} + demand.amount, demand.capacity[row]));
}

Score percent(Amount part, Amount whole) { return static_cast<Score>(Sum{part} * 100 / whole); }

void keep_fitting(const Amount* capacity, const Amount* used, Amount amount, Kernels::Words words) {
  for (std::size_t row = 0; row < words.size() * kBlock; ++row) {
    if (amount > capacity[row] - used[row]) words[row / kBlock] &= ~(1ULL << (row % kBlock));
  }
}

void start_scores(Demands demands, Rows rows, Score* scores) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t row = row_at(rows, i);
    const bool fits = std::ranges::all_of(
        demands, [&](const Demand& d) { return d.amount <= d.capacity[row] - d.used[row]; });
    scores[i] = fits ? 0 : kNoFit;
  }
}

template <bool kFree>
void add_share(Demands demands, Rows rows, Score weight, Score* scores) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t row = row_at(rows, i);
    Score sum = 0;
    Score weights = 0;
    for (const Demand& demand : demands) {
      const Amount capacity = demand.capacity[row];
      if (capacity == 0) continue;
      const Amount used = used_after(demand, row);
      sum += demand.weight * percent(kFree ? capacity - used : used, capacity);
      weights += demand.weight;
    }
    if (weights != 0) scores[i] += weight * (sum / weights);
  }
}

double deviation(std::span<const double> fractions) {
  if (fractions.size() < 2) return 0;
  if (fractions.size() == 2) return std::abs((fractions[0] - fractions[1]) / 2);
  const auto count = static_cast<double>(fractions.size());
  double total = 0;
  for (const double fraction : fractions) total += fraction;
  const double mean = total / count;
  double squares = 0;
  for (const double fraction : fractions) squares += (fraction - mean) * (fraction - mean);
  return std::sqrt(squares / count);
}

void add_balance(Demands demands, Rows rows, Score weight, Score* scores) {
  std::vector<double> fractions;
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t row = row_at(rows, i);
    fractions.clear();
    for (const Demand& demand : demands) {
      if (demand.capacity[row] == 0) continue;
      fractions.push_back(static_cast<double>(used_after(demand, row)) /
                          static_cast<double>(demand.capacity[row]));
    }
    scores[i] += weight * static_cast<Score>((1 - deviation(fractions)) * 100);
  }
}

bool has_row(Kernels::ConstWords words, std::size_t row) {
  return ((words[row / kBlock] >> (row % kBlock)) & 1U) != 0;
}

void close_scores(Kernels::ConstWords open, Score* scores, std::uint64_t* fitting, Score* maxima) {
  std::fill_n(fitting, open.size(), 0);
  std::fill_n(maxima, open.size(), kNoFit);
  for (std::size_t row = 0; row < open.size() * kBlock; ++row) {
    if (!has_row(open, row)) scores[row] = kNoFit;
    fitting[row / kBlock] |= std::uint64_t{scores[row] >= 0} << (row % kBlock);
    maxima[row / kBlock] = std::max(maxima[row / kBlock], scores[row]);
  }
}

void block_ranges(Kernels::ConstWords words, const double* points, PointRange* ranges) {
  std::fill_n(ranges, words.size(), PointRange());
  for (std::size_t row = 0; row < words.size() * kBlock; ++row) {
    if (has_row(words, row)) ranges[row / kBlock].include(points[row]);
  }
}

constexpr Kernels kScalar{
    .name = "scalar",
    .keep =
        [](Kernels::Words words, const std::uint64_t* other) {
          for (std::uint64_t& word : words) word &= *other++;
        },
    .add =
        [](Kernels::Words words, const std::uint64_t* other) {
          for (std::uint64_t& word : words) word |= *other++;
        },
    .remove =
        [](Kernels::Words words, const std::uint64_t* other) {
          for (std::uint64_t& word : words) word &= ~*other++;
        },
    .intersects =
        [](Kernels::ConstWords words, const std::uint64_t* other) {
          return std::ranges::any_of(words, [&](std::uint64_t w) { return (w & *other++) != 0; });
        },
    .exceeds =
        [](Kernels::ConstWords words, const std::uint64_t* other) {
          return std::ranges::any_of(words, [&](std::uint64_t w) { return (w & ~*other++) != 0; });
        },
    .count =
        [](Kernels::ConstWords words) {
          std::size_t count = 0;
          for (const std::uint64_t word : words) count += std::popcount(word);
          return count;
        },
    .split =
        [](Kernels::Words words, const std::uint64_t* other, std::uint64_t* common) {
          for (std::size_t i = 0; i < words.size(); ++i) {
            common[i] = words[i] & other[i];
            words[i] ^= common[i];
          }
          return std::ranges::any_of(words, [](std::uint64_t word) { return word != 0; });
        },
    .keep_fitting = keep_fitting,
    .start_scores = start_scores,
    .add_free_share = add_share<true>,
    .add_used_share = add_share<false>,
    .add_balance = add_balance,
    .block_max =
        [](const Score* scores, std::uint64_t mask) {
          Score best = kNoFit;
          for (; mask != 0; mask &= mask - 1) best = std::max(best, scores[std::countr_zero(mask)]);
          return best;
        },
    .block_above =
        [](const Score* scores, Score floor) {
          std::uint64_t above = 0;
          for (std::size_t i = 0; i < kBlock; ++i) above |= std::uint64_t{scores[i] > floor} << i;
          return above;
        },
    .close_scores = close_scores,
    .add_points =
        [](std::span<double> points, const double* counts, double each) {
          for (double& sum : points) sum += *counts++ * each;
        },
    .block_ranges = block_ranges,
};

}  // namespace

Score value_at(std::span<const CurvePoint> curve, Score used) {
  if (used <= curve.front().used) return curve.front().score;
  for (std::size_t i = 1; i < curve.size(); ++i) {
    const CurvePoint& from = curve[i - 1];
    const CurvePoint& to = curve[i];
    if (used <= to.used) {
      return from.score + (to.score - from.score) * (used - from.used) / (to.used - from.used);
    }
  }
  return curve.back().score;
}

const Kernels& scalar_kernels() { return kScalar; }

void add_curve(Demands demands, std::span<const CurvePoint> curve, Rows rows, Score weight,
               Score* scores) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t row = row_at(rows, i);
    Score sum = 0;
    Score weights = 0;
    for (const Demand& demand : demands) {
      if (demand.capacity[row] == 0) continue;
      const Score value = value_at(curve, percent(used_after(demand, row), demand.capacity[row]));
      sum += demand.weight * value;
      weights += value > 0 ? demand.weight : 0;
    }
    if (weights != 0) scores[i] += weight * ((2 * sum + weights) / (2 * weights));
  }
}

}  // namespace berth
