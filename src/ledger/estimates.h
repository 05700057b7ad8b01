#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "ledger/kernels.h"

// A Blend in single precision: a third of the bytes of the exact kernels, and no division. Only
// kernels.cpp includes this, to compile it for each instruction set.

namespace berth {

// A percentage from -1 to 101 in fixed point. A float from 256 to 512 has 15 bits after the point,
// so one addition converts it.
class FixedPercent {
 public:
  // All roundings up to here come to less than two steps. So the whole part is beyond doubt unless
  // the fraction, after two steps have been added, is among the four lowest.
  static constexpr std::uint32_t kLeastSure = 4U << 17;

  explicit FixedPercent(float percent)
      : bits_(std::bit_cast<std::uint32_t>(percent + (kZero + 2 * kStep))) {}

  std::uint32_t whole() const {
    return (bits_ >> 15) - (std::bit_cast<std::uint32_t>(kZero) >> 15);
  }
  // The fraction stands in the highest bits of the result.
  std::uint32_t fraction() const { return bits_ << 17; }

 private:
  static constexpr float kZero = 384;
  static constexpr float kStep = 1.0F / (1 << 15);

  std::uint32_t bits_;
};

// The arithmetic is unsigned, as a host that does not fit may give any numbers.
class Estimator {
 public:
  explicit Estimator(const Blend& blend)
      : a_(blend, blend.parts[0]),
        b_(blend, blend.parts[1]),
        least_left_(blend.shares_used ? -0.5F : 0.5F),
        mean_start_(blend.shares_used ? 99 * (0 - a_.factor - b_.factor) : 0),
        share_weight_(blend.share_weight),
        balance_weight_(blend.balance_weight),
        balance_is_sure_(blend.balance_weight == 0 ? FixedPercent::kLeastSure : 0),
        balances_change_(blend.balances_change) {}

  // For so many rows, from `first` on.
  void run(const Gauges& gauges, std::size_t first, std::size_t count, Score* scores) const {
    if (balances_change_) return run<true>(gauges[0], gauges[1], first, count, scores);
    run<false>(gauges[0], gauges[1], first, count, scores);
  }

 private:
  // More than the error of a percentage.
  static constexpr float kError = 1.0F / (1 << 14);
  static constexpr int kMeanBits = 20;

  struct Part {
    Part(const Blend& blend, const Blend::Part& part)
        : amount(static_cast<float>(part.amount)),
          padded(static_cast<float>(part.padded)),
          unfit_below(part.must_fit ? -kError : -std::numeric_limits<float>::infinity()) {
      const Score weights = blend.parts[0].weight + blend.parts[1].weight;
      const std::uint32_t size =
          (static_cast<std::uint32_t>(part.weight) << kMeanBits) / weights + 1;
      factor = blend.shares_used ? 0 - size : size;
    }

    float amount;
    float padded;
    float unfit_below;
    // Its weight in the mean, in fixed point and rounded up. A whole percentage used is 99 less
    // the one left.
    std::uint32_t factor;
  };

  static FixedPercent balance_of(float left_a, float left_b) {
    return FixedPercent(100 - std::abs(left_a - left_b) / 2);
  }

  // A host that lacks a resource, or that would be full or overfull, has nothing left of it. If it
  // fits all the same, it is in doubt.
  template <bool kChange>
  void run(const Gauge a, const Gauge b, std::size_t first, std::size_t count,
           Score* __restrict scores) const {
    const Estimator own = *this;
    for (std::size_t lane = 0; lane < count; ++lane) {
      const std::size_t i = first + lane;
      const float left_a = a.free[i] - own.a_.amount * a.per_unit[i];
      const float left_b = b.free[i] - own.b_.amount * b.per_unit[i];
      const FixedPercent share_a(
          std::max(a.padded_free[i] - own.a_.padded * a.per_unit[i], own.least_left_));
      const FixedPercent share_b(
          std::max(b.padded_free[i] - own.b_.padded * b.per_unit[i], own.least_left_));
      const std::uint32_t mean =
          (own.mean_start_ + own.a_.factor * share_a.whole() + own.b_.factor * share_b.whole()) >>
          kMeanBits;

      const FixedPercent with = balance_of(left_a, left_b);
      std::uint32_t balance = with.whole();
      std::uint32_t fraction = with.fraction();
      if constexpr (kChange) {
        const FixedPercent without = balance_of(a.free[i], b.free[i]);
        balance =
            change_of_balance(static_cast<Score>(balance), static_cast<Score>(without.whole()));
        fraction = std::min(fraction, without.fraction());
      }
      fraction =
          std::min({fraction | own.balance_is_sure_, share_a.fraction(), share_b.fraction()});

      auto score = static_cast<Score>(own.share_weight_ * mean + own.balance_weight_ * balance);
      score = fraction < FixedPercent::kLeastSure ? kDoubtful : score;
      score = std::min(left_a, left_b) < kError ? kDoubtful : score;
      const float margin = std::min(left_a - own.a_.unfit_below, left_b - own.b_.unfit_below);
      scores[lane] = margin < 0 ? kNoFit : score;
    }
  }

  Part a_;
  Part b_;
  // Any less that is left of the padded amounts scores the same.
  float least_left_;
  std::uint32_t mean_start_;
  std::uint32_t share_weight_;
  std::uint32_t balance_weight_;
  std::uint32_t balance_is_sure_;
  bool balances_change_;
};

}  // namespace berth
