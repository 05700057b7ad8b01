#pragma once

#include <algorithm>
#include <array>
#include <bit>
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

// Comparisons work on a float's bits, which are ordered as the floats from zero up are. Comparing
// the floats themselves compiles to a chain of masks that takes twice as long.
inline std::int32_t bits(float value) { return std::bit_cast<std::int32_t>(value); }

inline float clamped(float percent) {
  return std::bit_cast<float>(std::min(std::max(bits(percent), 0), bits(100)));
}

// One demand over one block of rows.
class Reading {
 public:
  Reading(const Demand& demand, std::size_t first)
      : per_unit_(demand.gauge.per_unit + first),
        free_(demand.gauge.free + first),
        amount_(static_cast<float>(demand.amount)) {}

  // All ones if the host has some of the resource, else 0.
  Score present(std::size_t i) const {
    return (bits(per_unit_[i]) - bits(Gauge::kNoCapacity)) >> 31;
  }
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
      : value(static_cast<Score>(clamped(percent - kError))),
        doubt((static_cast<Score>(clamped(percent + kError)) - value) * kDoubtful) {}

  Score value;
  Score doubt;
};

inline void start_scores(Kernels::Demands demands, Rows rows, Score* __restrict scores) {
  std::fill_n(scores, rows.count, 0);
  for (const Demand& demand : demands) {
    const Reading reading(demand, 0);
    for (std::size_t i = 0; i < rows.count; ++i) {
      const Score unless_short = bits(reading.left(i) - kError) < 0 ? kDoubtful : 0;
      const Score verdict = bits(reading.left(i) + kError) < 0 ? kNoFit : unless_short;
      // Without a sign, kNoFit is the greatest of the three.
      scores[i] = static_cast<Score>(std::max<std::uint32_t>(scores[i], verdict));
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
        const auto counted = std::bit_cast<float>(bits(own_weight) & reading.present(i));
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
    const float half_gap = std::abs(clamped(a.left(i)) - clamped(b.left(i))) / 2;
    // With one resource there is no deviation: clearly above 100 counts as 100, beyond doubt.
    const Score both = a.present(i) & b.present(i);
    const Whole balance(std::bit_cast<float>((bits(100 - half_gap) & both) | (bits(101) & ~both)));
    scores[i] = (scores[i] + weight * balance.value) | balance.doubt;
  }
}

}  // namespace estimate
}  // namespace berth
