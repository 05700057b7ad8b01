#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "ledger/ids.h"

namespace berth {

// A Kubernetes quantity such as 250m, 1.5Gi or 129e6, exact to a billionth. It remembers how it was
// written, because the API server's messages do.
class Quantity {
 public:
  enum class Notation : std::uint8_t { kDecimal, kBinary, kExponent };

  Quantity() = default;
  static Quantity from_units(std::int64_t units, Notation notation = Notation::kDecimal);
  static Quantity from_millis(std::int64_t millis);
  // nullopt if the text is no quantity. Finer than 1n is rounded up. With a binary suffix it stops
  // at 2^63 - 1, as in Kubernetes, and otherwise at 10^28, as sums do.
  static std::optional<Quantity> parse(std::string_view text);

  // These round up, and stop at kMostAmount.
  std::int64_t units() const;
  std::int64_t millis() const;
  double approximate_millis() const {
    const auto whole = nanos() / 1'000'000;
    return static_cast<double>(whole);
  }
  // As the API server stores the quantities of a pod.
  Quantity rounded_to_millis() const;

  bool is_zero() const { return nanos() == 0; }
  bool is_negative() const { return high_ < 0; }
  bool is_whole() const;

  // The canonical form: the largest suffix of its notation that loses nothing.
  std::string str() const;

  Quantity& operator+=(const Quantity& other);
  Quantity& operator-=(const Quantity& other);
  friend Quantity operator+(Quantity a, const Quantity& b) { return a += b; }

  bool operator==(const Quantity& other) const { return nanos() == other.nanos(); }
  std::strong_ordering operator<=>(const Quantity& other) const {
    return nanos() <=> other.nanos();
  }
  bool is_written_like(const Quantity& other) const { return notation_ == other.notation_; }

  template <typename H>
  friend H AbslHashValue(H state, const Quantity& self) {
    return H::combine(std::move(state), self.low_, self.high_);
  }

 private:
  Quantity(Sum nanos, Notation notation)
      : low_(static_cast<std::uint64_t>(nanos)),
        high_(static_cast<std::int64_t>(nanos >> 64)),
        notation_(notation) {}

  Sum nanos() const { return (static_cast<Sum>(high_) << 64) | low_; }
  std::int64_t in_steps_of(std::int64_t step) const;

  // The billionths, as two halves: a 128-bit field would double the alignment of a Quantity.
  std::uint64_t low_ = 0;
  std::int64_t high_ = 0;
  Notation notation_ = Notation::kDecimal;
};

}  // namespace berth
