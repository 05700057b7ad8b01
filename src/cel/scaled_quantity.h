#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cel/value.h"

namespace berth::cel {

// A quantity, and how Kubernetes' resource.Quantity holds it, which an expression can tell: `1` is
// an integer to it, but `1000m` and `1.5Gi` are not.
struct ScaledQuantity {
  std::optional<std::int64_t> as_integer() const;
  double approximate() const;

  Sum nanos = 0;
  // It is held as a whole number times ten to this power.
  int scale = 0;
  // That number is held in 64 bits.
  bool is_compact = true;
  // It comes from `add` or `sub`. Kubernetes then fails to recognise it on the right of `==`.
  bool is_sum = false;
};

// A quantity or an error.
Value parse_quantity(std::string_view text);

// The sum if `sign` is 1, and the difference if it is -1.
Value add_quantities(const ScaledQuantity& a, int sign, const ScaledQuantity& b);

ScaledQuantity whole_quantity(std::int64_t units);

}  // namespace berth::cel
