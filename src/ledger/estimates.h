#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "ledger/kernels.h"

// The scoring kernels over gauges: half the bytes of the exact ones and no division by a capacity.
// Only kernels.cpp includes this, to compile it for each instruction set.

namespace berth {

template <typename T>
struct alignas(64) Lanes : std::array<T, kBlock> {};

// Exact, as a sum is at most 100 times its weights and stays below 2^24.
inline Score whole_mean(float sum, float weights) {
  return static_cast<Score>(sum / std::max(weights, 1.0F));
}

namespace estimate {

// A percentage below goes through at most eight roundings, which add up to less than 4e-5.
inline constexpr float kError = 1.0F / (1 << 14);

inline bool applies(Kernels::Demands demands, Rows rows) {
  return rows.may_doubt && rows.list == nullptr &&
         std::ranges::all_of(demands,
                             [](const Demand& each) { return each.gauge.free != nullptr; });
}

// One demand over one block of rows.
class Reading {
 public:
  Reading(const Demand& demand, std::size_t first)
      : per_unit_(demand.gauge.per_unit + first),
        free_(demand.gauge.free + first),
        amount_(static_cast<float>(demand.amount)) {}

  bool has_capacity(std::size_t i) const { return per_unit_[i] < Gauge::kNoCapacity; }
  // The percentage that stays free: negative if the demand does not fit.
  float left(std::size_t i) const { return free_[i] - amount_ * per_unit_[i]; }

 private:
  const float* per_unit_;
  const float* free_;
  float amount_;
};

// The whole part of a percentage, and kDoubtful if an error could change it.
struct Whole {
  explicit Whole(float percent)
      : value(static_cast<Score>(std::min(std::max(percent - kError, 0.0F), 100.0F))),
        doubt(std::min(percent + kError, 100.0F) >= static_cast<float>(value + 1) ? kDoubtful : 0) {
  }

  Score value;
  Score doubt;
};

inline void start_scores(Kernels::Demands demands, Rows rows, Score* __restrict scores) {
  for (std::size_t first = 0; first < rows.count; first += kBlock, scores += kBlock) {
    Lanes<float> least;
    least.fill(100);
    for (const Demand& demand : demands) {
      const Reading reading(demand, first);
      for (std::size_t i = 0; i < kBlock; ++i) least[i] = std::min(least[i], reading.left(i));
    }
    for (std::size_t i = 0; i < kBlock; ++i) {
      const Score unless_short = least[i] > kError ? 0 : kDoubtful;
      scores[i] = least[i] < -kError ? kNoFit : unless_short;
    }
  }
}

template <bool kFree>
void add_share(Kernels::Demands demands, Rows rows, Score weight, Score* __restrict scores) {
  for (std::size_t first = 0; first < rows.count; first += kBlock, scores += kBlock) {
    Lanes<float> sum;
    Lanes<float> weights;
    sum.fill(0);
    weights.fill(0);
    for (const Demand& demand : demands) {
      const Reading reading(demand, first);
      const auto own_weight = static_cast<float>(demand.weight);
      for (std::size_t i = 0; i < kBlock; ++i) {
        const Whole share(kFree ? reading.left(i) : 100 - reading.left(i));
        const float counted = reading.has_capacity(i) ? own_weight : 0;
        sum[i] += counted * static_cast<float>(share.value);
        weights[i] += counted;
        scores[i] |= share.doubt;
      }
    }
    for (std::size_t i = 0; i < kBlock; ++i) scores[i] += weight * whole_mean(sum[i], weights[i]);
  }
}

inline void add_balance(Kernels::Demands demands, Rows rows, Score weight,
                        Score* __restrict scores) {
  const Reading a(demands[0], 0);
  const Reading b(demands[1], 0);
  for (std::size_t i = 0; i < rows.count; ++i) {
    const float gap = std::abs(std::max(a.left(i), 0.0F) - std::max(b.left(i), 0.0F));
    // With one resource there is no deviation: clearly above 100 counts as 100, beyond doubt.
    const float if_b = b.has_capacity(i) ? 100 - gap / 2 : 101;
    const Whole balance(a.has_capacity(i) ? if_b : 101);
    scores[i] = (scores[i] + weight * balance.value) | balance.doubt;
  }
}

}  // namespace estimate
}  // namespace berth
