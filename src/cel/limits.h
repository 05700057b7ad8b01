#pragma once

#include <cstddef>
#include <cstdint>

namespace berth::cel {

// The limits of the API server and of cel-go.
inline constexpr std::size_t kMostExpressionBytes = std::size_t{10} * 1024;
inline constexpr int kMostDepth = 250;

// Of the patterns that an expression spells out, which stay compiled for as long as it does.
inline constexpr std::size_t kMostPatterns = 100;
inline constexpr std::int64_t kMostPatternMemory = std::int64_t{256} * 1024;

// A step is one operation, one element or ten bytes of text. It is near cel-go's unit of cost, but
// not the same.
inline constexpr std::uint64_t kMostSteps = 1'000'000;

constexpr std::uint64_t steps_for_bytes(std::uint64_t bytes) { return 1 + bytes / 10; }

// Counts the steps of one evaluation. Work is charged before it is done, and memory before it is
// taken, so the limit bounds both.
class Meter {
 public:
  // Thrown, so that no operator can absorb it as it would an error.
  struct Exhausted {};

  void charge(std::uint64_t steps) {
    if (steps > left_) throw Exhausted();
    left_ -= steps;
  }

 private:
  std::uint64_t left_ = kMostSteps;
};

}  // namespace berth::cel
