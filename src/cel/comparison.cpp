#include "cel/comparison.h"

#include <cmath>

#include "cel/scaled_quantity.h"
#include "cel/semantic_version.h"

namespace berth::cel {
namespace {

bool is_whole_number(const Value& value) { return value.is(Type::kInt) || value.is(Type::kUint); }
bool is_number(const Value& value) { return is_whole_number(value) || value.is(Type::kDouble); }

Sum widened(const Value& whole) {
  return whole.is(Type::kInt) ? Sum{whole.integer()} : Sum{whole.natural()};
}

double approximated(const Value& number) {
  return number.is(Type::kDouble) ? number.real() : static_cast<double>(widened(number));
}

// Whether all the pairs of elements that it is shown are equal.
class ElementComparison {
 public:
  void add(const Value& a, const Value& b) {
    const std::optional<bool> same = equal(a, b).as_bool();
    differs_ = differs_ || same == false;
    is_in_doubt_ = is_in_doubt_ || !same;
  }

  Value result() const {
    if (differs_ || !is_in_doubt_) return Value::of(!differs_);
    // cel-go takes such elements for equal, which nobody can have meant.
    return Value::unsupported("comparing lists or maps whose elements cannot be compared");
  }

 private:
  bool differs_ = false;
  bool is_in_doubt_ = false;
};

Value equal_lists(std::span<const Value> a, std::span<const Value> b) {
  if (a.size() != b.size()) return Value::of(false);
  ElementComparison comparison;
  for (std::size_t i = 0; i < a.size(); ++i) comparison.add(a[i], b[i]);
  return comparison.result();
}

Value equal_maps(const Value& a, const Value& b) {
  if (a.pairs().size() != b.pairs().size()) return Value::of(false);
  ElementComparison comparison;
  for (const auto& [key, value] : a.pairs()) {
    const Value* other = b.find(key);
    if (other == nullptr) other = b.missing();
    if (other == nullptr) return Value::of(false);
    comparison.add(value, *other);
  }
  return comparison.result();
}

}  // namespace

std::partial_ordering order(const Value& a, const Value& b) {
  if (a.is(Type::kString) && b.is(Type::kString)) return a.str() <=> b.str();
  if (a.is(Type::kBool) && b.is(Type::kBool)) return a.truth() <=> b.truth();
  if (is_whole_number(a) && is_whole_number(b)) return widened(a) <=> widened(b);
  if (is_number(a) && is_number(b)) return approximated(a) <=> approximated(b);
  return std::partial_ordering::unordered;
}

Value equal(const Value& a, const Value& b) {
  if (a.error()) return a;
  if (b.error()) return b;
  if (a.is(Type::kNull) || b.is(Type::kNull)) return Value::of(a.type() == b.type());
  switch (a.type()) {
    case Type::kQuantity:
      if (!b.is(Type::kQuantity) || b.quantity().is_sum) return Value::failure("no such overload");
      return Value::of(a.quantity().nanos == b.quantity().nanos);
    case Type::kVersion:
      if (!b.is(Type::kVersion)) return Value::failure("no such overload");
      return Value::of(std::is_eq(precedence(a.semantic_version(), b.semantic_version())));
    case Type::kList:
      return b.is(Type::kList) ? equal_lists(a.items(), b.items()) : Value::of(false);
    case Type::kMap: return b.is(Type::kMap) ? equal_maps(a, b) : Value::of(false);
    case Type::kOptional:
      if (!b.is(Type::kOptional)) return Value::of(false);
      if (a.content() && b.content()) return equal(*a.content(), *b.content());
      return Value::of(!a.content() && !b.content());
    case Type::kType: return Value::of(b.is(Type::kType) && a.denoted_type() == b.denoted_type());
    default: return Value::of(std::is_eq(order(a, b)));
  }
}

std::optional<Value> exactly_as(Type type, const Value& value) {
  if (value.is(type)) return value;
  if (!is_number(value)) return std::nullopt;
  const double real = approximated(value);
  if (std::trunc(real) != real || std::abs(real) > 0x1p64) return std::nullopt;
  const Sum whole = value.is(Type::kDouble) ? static_cast<Sum>(real) : widened(value);
  if (type == Type::kInt && whole == static_cast<std::int64_t>(whole)) {
    return Value::of(static_cast<std::int64_t>(whole));
  }
  if (type == Type::kUint && whole == static_cast<std::uint64_t>(whole)) {
    return Value::of(static_cast<std::uint64_t>(whole));
  }
  return std::nullopt;
}

}  // namespace berth::cel
