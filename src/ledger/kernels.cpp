// Each kernel is written once, as loops over one block that the compiler vectorises, and is then
// compiled for each instruction set. Nothing here may branch on a row's values.

#include "ledger/kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "ledger/estimates.h"

namespace berth {
namespace {

using Words = Kernels::Words;
using ConstWords = Kernels::ConstWords;
using Demands = Kernels::Demands;

template <typename T>
struct alignas(64) Lanes : std::array<T, kBlock> {};

// The columns of one demand over one block of rows. Listed rows are gathered first.
class Block {
 public:
  Block(const Demand& demand, Rows rows, std::size_t first) {
    if (rows.list == nullptr) {
      capacity = demand.capacity + first;
      used = demand.used + first;
      return;
    }
    const std::size_t count = std::min(kBlock, rows.count - first);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t row = index(rows.list[first + i]);
      gathered_capacity_[i] = demand.capacity[row];
      gathered_used_[i] = demand.used[row];
    }
    for (std::size_t i = count; i < width(rows, first); ++i) {
      gathered_capacity_[i] = gathered_used_[i] = 0;
    }
    capacity = gathered_capacity_.data();
    used = gathered_used_.data();
  }

  // How many lanes to compute: a short list need not pay for a whole block.
  static std::size_t width(Rows rows, std::size_t first) {
    return std::min(kBlock, (rows.count - first + 15) & ~std::size_t{15});
  }

  // What is left after `amount` more: from 0 to the capacity, so it cannot overflow.
  Amount left(std::size_t i, Amount amount) const {
    const Amount room = capacity[i] - used[i];
    return room > amount ? room - amount : 0;
  }

  const Amount* capacity;
  const Amount* used;

 private:
  Lanes<Amount> gathered_capacity_;
  Lanes<Amount> gathered_used_;
};

// Exact below 2^52. A plain cast has no vector form before AVX-512.
double to_double(Amount amount) {
  constexpr double kTwoTo52 = 4503599627370496.0;
  return std::bit_cast<double>(amount | std::bit_cast<Amount>(kTwoTo52)) - kTwoTo52;
}

// Exact, as a sum is at most 100 times its weights and stays below 2^24.
Score whole_mean(float sum, float weights) {
  return static_cast<Score>(sum / std::max(weights, 1.0F));
}

// One bit for each of 64 bytes that are 0 or 1.
std::uint64_t pack(const Lanes<std::uint8_t>& flags) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < kBlock; i += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &flags[i], sizeof eight);
    bits |= (eight * 0x0102040810204080ULL >> 56) << i;
  }
  return bits;
}

void keep(Words words, const std::uint64_t* other) {
  for (std::size_t i = 0; i < words.size(); ++i) words[i] &= other[i];
}

void add(Words words, const std::uint64_t* other) {
  for (std::size_t i = 0; i < words.size(); ++i) words[i] |= other[i];
}

void subtract(Words words, const std::uint64_t* other) {
  for (std::size_t i = 0; i < words.size(); ++i) words[i] &= ~other[i];
}

// With all bits of `other` turned over, or none.
template <std::uint64_t kTurned>
bool intersects(ConstWords words, const std::uint64_t* other) {
  constexpr std::size_t kStride = 32;
  for (std::size_t first = 0; first < words.size(); first += kStride) {
    const std::size_t end = std::min(first + kStride, words.size());
    std::uint64_t common = 0;
    for (std::size_t i = first; i < end; ++i) common |= words[i] & (other[i] ^ kTurned);
    if (common != 0) return true;
  }
  return false;
}

std::size_t count(ConstWords words) {
  std::size_t members = 0;
  for (const std::uint64_t word : words) members += std::popcount(word);
  return members;
}

bool split(Words words, const std::uint64_t* other, std::uint64_t* __restrict common) {
  std::uint64_t left = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    common[i] = words[i] & other[i];
    left |= words[i] &= ~other[i];
  }
  return left != 0;
}

template <typename Isa>
void keep_fitting(const Amount* capacity, const Amount* used, Amount amount, Words words) {
  for (std::uint64_t& word : words) {
    if (word != 0) word &= ~Isa::lacking(capacity, used, amount);
    capacity += kBlock;
    used += kBlock;
  }
}

void start_scores(Demands demands, Rows rows, Score* __restrict scores) {
  for (std::size_t first = 0; first < rows.count; first += kBlock, scores += kBlock) {
    const std::size_t width = Block::width(rows, first);
    for (std::size_t i = 0; i < width; ++i) scores[i] = 0;
    for (const Demand& demand : demands) {
      const Block block(demand, rows, first);
      const Amount amount = demand.amount;
      for (std::size_t i = 0; i < width; ++i) {
        scores[i] |= amount <= block.capacity[i] - block.used[i] ? 0 : kNoFit;
      }
    }
  }
}

template <bool kFree>
void add_share(Demands demands, Rows rows, Score weight, Score* __restrict scores) {
  for (std::size_t first = 0; first < rows.count; first += kBlock, scores += kBlock) {
    const std::size_t width = Block::width(rows, first);
    Lanes<Score> sum{};
    Lanes<Score> weights{};
    for (const Demand& demand : demands) {
      const Block block(demand, rows, first);
      const Amount amount = demand.amount;
      const Score own_weight = demand.weight;
      for (std::size_t i = 0; i < width; ++i) {
        const double capacity = to_double(block.capacity[i]);
        const double left = to_double(block.left(i, amount));
        const double part = kFree ? left : capacity - left;
        sum[i] += own_weight * static_cast<Score>(part * 100 / std::max(capacity, 1.0));
        weights[i] += own_weight * static_cast<Score>(std::min(capacity, 1.0));
      }
    }
    for (std::size_t i = 0; i < width; ++i) {
      scores[i] += weight * whole_mean(static_cast<float>(sum[i]), static_cast<float>(weights[i]));
    }
  }
}

void add_balance(Demands demands, Rows rows, Score weight, Score* __restrict scores) {
  if (demands.size() != 2) return scalar_kernels().add_balance(demands, rows, weight, scores);
  const Amount amount_a = demands[0].amount;
  const Amount amount_b = demands[1].amount;
  for (std::size_t first = 0; first < rows.count; first += kBlock, scores += kBlock) {
    const std::size_t width = Block::width(rows, first);
    const Block a(demands[0], rows, first);
    const Block b(demands[1], rows, first);
    for (std::size_t i = 0; i < width; ++i) {
      const double capacity_a = to_double(a.capacity[i]);
      const double capacity_b = to_double(b.capacity[i]);
      const double used_a = capacity_a - to_double(a.left(i, amount_a));
      const double used_b = capacity_b - to_double(b.left(i, amount_b));
      const double gap = used_a / std::max(capacity_a, 1.0) - used_b / std::max(capacity_b, 1.0);
      const double has_both = std::min(std::min(capacity_a, capacity_b), 1.0);
      scores[i] += weight * static_cast<Score>((1 - std::abs(gap / 2) * has_both) * 100);
    }
  }
}

void estimate(const Blend& blend, const Gauges& gauges, ConstWords open, Score* scores) {
  const Estimator estimator(blend);
  for (std::size_t first = 0, end = 0; first < open.size(); first = end + 1) {
    end = std::ranges::find(open.subspan(first), 0U) - open.begin();
    estimator.run(gauges, first * kBlock, (end - first) * kBlock, scores + first * kBlock);
  }
}

void estimate_listed(const Blend& blend, const Gauges& gauges, std::span<const HostId> hosts,
                     Score* scores) {
  const Estimator estimator(blend);
  std::array<Lanes<float>, 6> lanes;
  const Gauges gathered{Gauge{lanes[0].data(), lanes[1].data(), lanes[2].data()},
                        Gauge{lanes[3].data(), lanes[4].data(), lanes[5].data()}};
  for (std::size_t first = 0; first < hosts.size(); first += kBlock) {
    const std::size_t count = std::min(kBlock, hosts.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t row = index(hosts[first + i]);
      for (std::size_t part = 0; part < gauges.size(); ++part) {
        lanes[3 * part][i] = gauges[part].per_unit[row];
        lanes[3 * part + 1][i] = gauges[part].free[row];
        lanes[3 * part + 2][i] = gauges[part].padded_free[row];
      }
    }
    estimator.run(gathered, 0, count, scores + first);
  }
}

// All ones if the bit is set, else 0.
template <typename Word>
Word lane_mask(Word bits, Word lane) {
  return Word{0} - ((bits >> lane) & 1U);
}

Score block_max(const Score* scores, std::uint64_t mask) {
  Score best = kNoFit;
  if (mask == ~std::uint64_t{0}) {
    for (std::size_t i = 0; i < kBlock; ++i) best = std::max(best, scores[i]);
    return best;
  }
  for (std::size_t half = 0; half < kBlock; half += 32) {
    const auto bits = static_cast<std::uint32_t>(mask >> half);
    for (std::uint32_t i = 0; i < 32; ++i) {
      const auto member = static_cast<Score>(lane_mask(bits, i));
      best = std::max(best, (scores[half + i] & member) | (kNoFit & ~member));
    }
  }
  return best;
}

std::uint64_t block_above(const Score* scores, Score floor) {
  Lanes<std::uint8_t> above;
  for (std::size_t i = 0; i < kBlock; ++i) above[i] = scores[i] > floor ? 1 : 0;
  return pack(above);
}

template <typename Isa>
void close_scores(ConstWords open, Score* __restrict scores, std::uint64_t* fitting,
                  Score* maxima) {
  for (const std::uint64_t word : open) {
    for (std::size_t half = 0; half < kBlock && word != ~std::uint64_t{0}; half += 32) {
      const auto bits = static_cast<std::uint32_t>(word >> half);
      for (std::uint32_t i = 0; i < 32; ++i) {
        const auto member = static_cast<Score>(lane_mask(bits, i));
        scores[half + i] = (scores[half + i] & member) | (kNoFit & ~member);
      }
    }
    *fitting++ = Isa::above(scores, -1);
    *maxima++ = block_max(scores, ~std::uint64_t{0});
    scores += kBlock;
  }
}

void add_points(std::span<double> points, const double* __restrict counts, double each) {
  for (std::size_t i = 0; i < points.size(); ++i) points[i] += counts[i] * each;
}

// The compiler reorders no floating-point reduction, so each lane keeps a range of its own.
void block_ranges(ConstWords words, const double* points, PointRange* ranges) {
  constexpr std::uint64_t kLanes = 8;
  for (const std::uint64_t word : words) {
    PointRange& range = *ranges++ = {};
    Lanes<double> members;
    // All ones is a NaN.
    for (std::uint64_t i = 0; i < kBlock; ++i) {
      members[i] =
          std::bit_cast<double>(std::bit_cast<std::uint64_t>(points[i]) | ~lane_mask(word, i));
    }
    points += kBlock;
    std::array<double, kLanes> least{};
    std::array<double, kLanes> most{};
    least.fill(range.least);
    most.fill(range.most);
    for (std::size_t first = 0; first < kBlock; first += kLanes) {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < kLanes; ++i) {
        least[i] = std::min(least[i], members[first + i]);
        most[i] = std::max(most[i], members[first + i]);
      }
    }
    range = {std::ranges::min(least), std::ranges::max(most)};
  }
}

// `Isa::run<kernel>` is the kernel with everything that it calls inlined and compiled for the ISA.
struct Baseline {
  template <auto kKernel, typename Result, typename... Args>
  [[gnu::flatten]] static Result run(Args... args) {
    return kKernel(args...);
  }
  static std::uint64_t above(const Score* scores, Score floor) {
    return block_above(scores, floor);
  }
  static std::uint64_t lacking(const Amount* capacity, const Amount* used, Amount amount) {
    Lanes<std::uint8_t> lacks;
    for (std::size_t i = 0; i < kBlock; ++i) lacks[i] = amount > capacity[i] - used[i] ? 1 : 0;
    return pack(lacks);
  }
};

// The compiler finds no way from comparisons to bits, so each ISA spells those out.
#if defined(__x86_64__)
struct Avx2 {
  template <auto kKernel, typename Result, typename... Args>
  [[gnu::flatten, gnu::target("avx2,bmi2,popcnt")]] static Result run(Args... args) {
    return kKernel(args...);
  }
  [[gnu::target("avx2")]] static std::uint64_t above(const Score* scores, Score floor) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < kBlock; i += 8) {
      __m256i eight;
      std::memcpy(&eight, scores + i, sizeof eight);
      const __m256i higher = _mm256_cmpgt_epi32(eight, _mm256_set1_epi32(floor));
      bits |= static_cast<std::uint64_t>(_mm256_movemask_ps(_mm256_castsi256_ps(higher))) << i;
    }
    return bits;
  }
  [[gnu::target("avx2")]] static std::uint64_t lacking(const Amount* capacity, const Amount* used,
                                                       Amount amount) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < kBlock; i += 4) {
      __m256i has;
      __m256i taken;
      std::memcpy(&has, capacity + i, sizeof has);
      std::memcpy(&taken, used + i, sizeof taken);
      const __m256i lacks = _mm256_cmpgt_epi64(_mm256_set1_epi64x(amount), has - taken);
      bits |= static_cast<std::uint64_t>(_mm256_movemask_pd(_mm256_castsi256_pd(lacks))) << i;
    }
    return bits;
  }
};

struct Avx512 {
  template <auto kKernel, typename Result, typename... Args>
  [[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl,bmi2,popcnt")]] static Result run(
      Args... args) {
    return kKernel(args...);
  }
  [[gnu::target("avx512f")]] static std::uint64_t above(const Score* scores, Score floor) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < kBlock; i += 16) {
      const __m512i sixteen = _mm512_loadu_si512(scores + i);
      bits |= std::uint64_t{_mm512_cmpgt_epi32_mask(sixteen, _mm512_set1_epi32(floor))} << i;
    }
    return bits;
  }
  [[gnu::target("avx512f")]] static std::uint64_t lacking(const Amount* capacity,
                                                          const Amount* used, Amount amount) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < kBlock; i += 8) {
      const __m512i free = _mm512_loadu_si512(capacity + i) - _mm512_loadu_si512(used + i);
      bits |= std::uint64_t{_mm512_cmpgt_epi64_mask(_mm512_set1_epi64(amount), free)} << i;
    }
    return bits;
  }
};
#endif

template <typename Isa>
Kernels compiled_for(std::string_view name) {
  return {
      .name = name,
      .keep = Isa::template run<keep>,
      .add = Isa::template run<add>,
      .remove = Isa::template run<subtract>,
      .intersects = Isa::template run<intersects<0>>,
      .exceeds = Isa::template run<intersects<~std::uint64_t{0}>>,
      .count = Isa::template run<count>,
      .split = Isa::template run<split>,
      .keep_fitting = Isa::template run<keep_fitting<Isa>>,
      .start_scores = Isa::template run<start_scores>,
      .add_free_share = Isa::template run<add_share<true>>,
      .add_used_share = Isa::template run<add_share<false>>,
      .add_balance = Isa::template run<add_balance>,
      .estimate = Isa::template run<estimate>,
      .estimate_listed = Isa::template run<estimate_listed>,
      .block_max = Isa::template run<block_max>,
      .block_above = Isa::above,
      .close_scores = Isa::template run<close_scores<Isa>>,
      .add_points = Isa::template run<add_points>,
      .block_ranges = Isa::template run<block_ranges>,
  };
}

std::vector<Kernels> supported() {
  std::vector<Kernels> sets{compiled_for<Baseline>("baseline")};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return sets;
  sets.push_back(compiled_for<Avx2>("avx2"));
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    sets.push_back(compiled_for<Avx512>("avx512"));
  }
#endif
  return sets;
}

}  // namespace

std::span<const Kernels> vector_kernels() {
  static const std::vector<Kernels> sets = supported();
  return sets;
}

const Kernels& kernels() {
  static const Kernels best = vector_kernels().back();
  return best;
}

}  // namespace berth
