#pragma once

#include <compare>
#include <optional>

#include "cel/value.h"

namespace berth::cel {

// Orders two numbers of any types, two strings or two bools. Any other pair is unordered, as is
// NaN.
std::partial_ordering order(const Value& a, const Value& b);

// A bool, or an error: a quantity or a version on the left refuses any other type on the right.
Value equal(const Value& a, const Value& b);

// The value itself if it has the type, or the int or uint that is exactly this number.
std::optional<Value> exactly_as(Type type, const Value& value);

}  // namespace berth::cel
