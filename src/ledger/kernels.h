#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "ledger/ids.h"

namespace berth {

using Score = std::int32_t;

// Below every real score, and still so after any real score is added to it.
inline constexpr Score kNoFit = -(1 << 30);

// In place of a score that an estimate cannot settle. It is above every real score.
inline constexpr Score kDoubtful = 1 << 29;

// A resource's columns as percentages of capacity in single precision, from which a score can be
// estimated without a division.
struct Gauge {
  // What one unit counts as on a host that has none of the resource.
  static constexpr float kNoCapacity = 128;

  static float percent_per_unit(Amount capacity) {
    return capacity == 0 ? kNoCapacity : static_cast<float>(100 / static_cast<double>(capacity));
  }
  static float percent_free(Amount capacity, Amount used) {
    const auto free = static_cast<double>(capacity - used);
    return capacity == 0 ? 0 : static_cast<float>(100 * free / static_cast<double>(capacity));
  }

  const float* per_unit = nullptr;
  const float* free = nullptr;
  const float* padded_free = nullptr;
};
using Gauges = std::array<Gauge, 2>;

// What usual profiles make of a request for two resources: whether it fits, and the sum of a share
// and a balance, as the kernels of those names compute them. One pass can estimate it all.
struct Blend {
  static constexpr Score kMostPartWeight = 2000;

  struct Part {
    // The fit and the balance go by `amount`, and the share by `padded`.
    Amount amount = 0;
    Amount padded = 0;
    bool must_fit = false;
    // Its weight in the share. At least one of the two parts must have a weight above 0.
    Score weight = 1;
  };

  std::array<Part, 2> parts;
  Score share_weight = 0;
  bool shares_used = false;
  Score balance_weight = 0;
  // See change_of_balance().
  bool balances_change = false;
};

// The score for a change of balance, from the balance with the request and without it. A request
// that leaves the balance as it is gets 75.
constexpr Score change_of_balance(Score with, Score without) {
  constexpr Score kHalf = 50;
  return kHalf + (kHalf + with - without) / 2;
}

// So much more of one resource, against its columns.
struct Demand {
  const Amount* capacity;
  const Amount* used;
  Amount amount;
  Score weight = 1;
};

// The rows to work on: the listed ones or, without a list, the first `count`, in whole blocks.
// Results go to `scores[0..count)`, which must have room up to the next whole block.
struct Rows {
  std::size_t count;
  const HostId* list = nullptr;
};

// A corner of a piecewise linear function from percent used to a score of 0 to 100.
struct CurvePoint {
  Score used;
  Score score;

  bool operator==(const CurvePoint&) const = default;
};

// The least and the most of some points. It is empty at first.
struct PointRange {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  bool empty() const { return least > most; }
  // Passes over NaN, as every comparison with it is false.
  void include(double points) {
    if (points < least) least = points;
    if (points > most) most = points;
  }
  bool operator==(const PointRange&) const = default;
};

// The loops over columns and bitsets, compiled once for each instruction set.
//
// The scoring kernels add `weight` times a value from 0 to 100 to each score. They leave out a
// resource on a host that has none of it, and count an overfull host as full.
struct Kernels {
  using Words = std::span<std::uint64_t>;
  using ConstWords = std::span<const std::uint64_t>;
  using Demands = std::span<const Demand>;

  std::string_view name;

  void (*keep)(Words words, const std::uint64_t* other);
  void (*add)(Words words, const std::uint64_t* other);
  void (*remove)(Words words, const std::uint64_t* other);
  bool (*intersects)(ConstWords words, const std::uint64_t* other);
  // Whether there is a bit that `other` lacks.
  bool (*exceeds)(ConstWords words, const std::uint64_t* other);
  std::size_t (*count)(ConstWords words);
  // Moves the bits that `other` has too into `common`. Returns whether any are left behind.
  bool (*split)(Words words, const std::uint64_t* other, std::uint64_t* common);

  void (*keep_fitting)(const Amount* capacity, const Amount* used, Amount amount, Words words);

  // Sets each score to 0 where all demands fit, and to kNoFit elsewhere.
  void (*start_scores)(Demands demands, Rows rows, Score* scores);
  // The weighted mean of the whole percentages left free.
  void (*add_free_share)(Demands demands, Rows rows, Score weight, Score* scores);
  // The weighted mean of the whole percentages used.
  void (*add_used_share)(Demands demands, Rows rows, Score weight, Score* scores);
  // 100 times one less the standard deviation of the fractions used.
  void (*add_balance)(Demands demands, Rows rows, Score weight, Score* scores);

  // Each score comes out exact, or kNoFit, or as kDoubtful for the few that an estimate cannot
  // settle. The first passes over the blocks without an open host. The second writes them as Rows.
  void (*estimate)(const Blend& blend, const Gauges& gauges, ConstWords open, Score* scores);
  void (*estimate_listed)(const Blend& blend, const Gauges& gauges, std::span<const HostId> hosts,
                          Score* scores);

  // The highest of a block's 64 scores among those whose bit is set; kNoFit if there is none.
  Score (*block_max)(const Score* scores, std::uint64_t mask);
  // A bit for each of a block's 64 scores that is above `floor`.
  std::uint64_t (*block_above)(const Score* scores, Score floor);
  // Makes the scores of the hosts that are not open kNoFit. For each block, it then writes the
  // hosts whose score is not negative, and the highest score.
  void (*close_scores)(ConstWords open, Score* scores, std::uint64_t* fitting, Score* maxima);

  // Adds `each` times a count to each of the points.
  void (*add_points)(std::span<double> points, const double* counts, double each);
  // For each block, the range of the points of the hosts in the set.
  void (*block_ranges)(ConstWords words, const double* points, PointRange* ranges);
};

// The vector kernels divide in double precision, which is exact while 100 times a capacity is below
// 2^53. Callers with a larger capacity must score with scalar_kernels().
inline constexpr Amount kVectorCapacityLimit = Amount{1} << 46;

// The best that this processor can run.
const Kernels& kernels();
// All that it can run, the best last.
std::span<const Kernels> vector_kernels();
// Plain code, exact for any amount: the twin that the vector kernels are tested against. It
// has no estimates.
const Kernels& scalar_kernels();

Score value_at(std::span<const CurvePoint> curve, Score used);
// The weighted mean, rounded, of the curve's values at the percentages used. A resource that scores
// 0 loses its weight.
void add_curve(Kernels::Demands demands, std::span<const CurvePoint> curve, Rows rows, Score weight,
               Score* scores);

}  // namespace berth
