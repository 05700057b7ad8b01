#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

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

// Ends an evaluation as unsupported. It is thrown, so that no operator can absorb it.
struct Abandoned {
  std::string reason;
};

// Counts the steps of one evaluation. Work is charged before it is done, and memory before it is
// taken, so the limit bounds both.
class Meter {
 public:
  void charge(std::uint64_t steps) {
    if (steps > left_) {
      throw Abandoned{"the evaluation takes more than " + std::to_string(kMostSteps) + " steps"};
    }
    left_ -= steps;
  }

 private:
  std::uint64_t left_ = kMostSteps;
};

}  // namespace berth::cel
