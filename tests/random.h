#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace berth {

// Seeded choices for property tests. The same seed gives the same choices everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(below(static_cast<std::size_t>(high - low) + 1));
  }
  bool chance(std::size_t percent) { return below(100) < percent; }

  template <typename T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }
  template <typename Range>
  const auto& one_of(const Range& options) {
    return options[below(options.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace berth
