#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "ledger/kernels.h"

// The scoring kernels over gauges: half the bytes of the exact ones and no division by a capacity.
// Only kernels.cpp includes this, to compile it for each instruction set.

namespace berth {

// Exact, as a sum is at most 100 times its weights and stays below 2^24.
inline Score whole_mean(float sum, float weights) {
  return static_cast<Score>(sum / std::max(weights, 1.0F));
}

namespace estimate {

// A percentage below goes through at most nine roundings, which add up to less than 5e-5.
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

// One demand over all rows.
class Reading {
 public:
  explicit Reading(const Demand& demand)
      : per_unit_(demand.gauge.per_unit),
        free_(demand.gauge.free),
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

// The whole part of a percentage, and 1 as its doubt if an error could change that.
struct Whole {
  explicit Whole(float percent) {
    const float least = clamped(percent - kError);
    value = static_cast<Score>(least);
    doubt = static_cast<Score>(least + 2 * kError) - value;
  }

  Score value;
  Score doubt;
};

// kNoFit, kDoubtful or 0. Without a sign, that is their descending order.
inline std::uint32_t verdict(float left) {
  const Score unless_short = bits(left - kError) < 0 ? kDoubtful : 0;
  return bits(left + kError) < 0 ? kNoFit : unless_short;
}

inline void start_scores(Kernels::Demands demands, Rows rows, Score* __restrict scores) {
  if (demands.empty()) std::fill_n(scores, rows.count, 0);
  // Three to a pass, as most pods ask for a place, cpu and memory. The last may stand in twice.
  for (std::size_t first = 0; first < demands.size(); first += 3) {
    const Reading a(demands[first]);
    const Reading b(demands[std::min(first + 1, demands.size() - 1)]);
    const Reading c(demands[std::min(first + 2, demands.size() - 1)]);
    for (std::size_t i = 0; i < rows.count; ++i) {
      const std::uint32_t worst = verdict(std::min(std::min(a.left(i), b.left(i)), c.left(i)));
      scores[i] = static_cast<Score>(std::max<std::uint32_t>(first == 0 ? 0 : scores[i], worst));
    }
  }
}

// This and the balance take two demands, as in every usual profile.
template <bool kFree>
void add_share(Kernels::Demands demands, Rows rows, Score weight, Score* __restrict scores) {
  const Reading a(demands[0]);
  const Reading b(demands[1]);
  const std::int32_t weight_a = bits(static_cast<float>(demands[0].weight));
  const std::int32_t weight_b = bits(static_cast<float>(demands[1].weight));
  for (std::size_t i = 0; i < rows.count; ++i) {
    const Whole share_a(kFree ? a.left(i) : 100 - a.left(i));
    const Whole share_b(kFree ? b.left(i) : 100 - b.left(i));
    const auto counted_a = std::bit_cast<float>(weight_a & a.present(i));
    const auto counted_b = std::bit_cast<float>(weight_b & b.present(i));
    const float sum = counted_a * static_cast<float>(share_a.value) +
                      counted_b * static_cast<float>(share_b.value);
    scores[i] = (scores[i] | (share_a.doubt | share_b.doubt) * kDoubtful) +
                weight * whole_mean(sum, counted_a + counted_b);
  }
}

inline void add_balance(Kernels::Demands demands, Rows rows, Score weight,
                        Score* __restrict scores) {
  const Reading a(demands[0]);
  const Reading b(demands[1]);
  for (std::size_t i = 0; i < rows.count; ++i) {
    const float half_gap = std::abs(clamped(a.left(i)) - clamped(b.left(i))) / 2;
    // With one resource there is no deviation: clearly above 100 counts as 100, beyond doubt.
    const Score both = a.present(i) & b.present(i);
    const Whole balance(std::bit_cast<float>((bits(100 - half_gap) & both) | (bits(101) & ~both)));
    scores[i] = (scores[i] + weight * balance.value) | balance.doubt * kDoubtful;
  }
}

}  // namespace estimate
}  // namespace berth
