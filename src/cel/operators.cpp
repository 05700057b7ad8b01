#include <functional>
#include <limits>

#include "cel/comparison.h"
#include "cel/functions.h"

namespace berth::cel {
namespace {

template <typename T>
Value overflow() {
  return Value::failure(std::is_signed_v<T> ? "integer overflow" : "unsigned integer overflow");
}

template <typename T>
Value whole_arithmetic(char operation, T a, T b) {
  T result = 0;
  bool overflows = false;
  switch (operation) {
    case '+': overflows = __builtin_add_overflow(a, b, &result); break;
    case '-': overflows = __builtin_sub_overflow(a, b, &result); break;
    case '*': overflows = __builtin_mul_overflow(a, b, &result); break;
    default:
      if (b == 0) return Value::failure(operation == '/' ? "division by zero" : "modulus by zero");
      overflows = Sum{a} / b > std::numeric_limits<T>::max();
      if (!overflows) result = operation == '/' ? a / b : a % b;
  }
  return overflows ? overflow<T>() : Value::of(result);
}

template <char kOperation>
Value on_ints(const Call& call) {
  return whole_arithmetic(kOperation, call[0].integer(), call[1].integer());
}

template <char kOperation>
Value on_uints(const Call& call) {
  return whole_arithmetic(kOperation, call[0].natural(), call[1].natural());
}

template <typename Operation>
Value on_doubles(const Call& call) {
  return Value::of(Operation()(call[0].real(), call[1].real()));
}

Value negate_int(const Call& call) {
  return whole_arithmetic<std::int64_t>('-', 0, call[0].integer());
}
Value negate_double(const Call& call) { return Value::of(-call[0].real()); }
Value negate_bool(const Call& call) { return Value::of(!call[0].truth()); }

Value concatenate_strings(const Call& call) { return Value::text(call[0].str() + call[1].str()); }

Value concatenate_lists(const Call& call) {
  std::vector<Value> items(call[0].items().begin(), call[0].items().end());
  items.insert(items.end(), call[1].items().begin(), call[1].items().end());
  return Value::list(std::move(items));
}

template <typename Relation>
Value relate(const Call& call) {
  const std::partial_ordering ordering = order(call[0], call[1]);
  if (ordering == std::partial_ordering::unordered) {
    return Value::failure("NaN values cannot be ordered");
  }
  return Value::of(Relation()(int{std::is_gt(ordering)}, int{std::is_lt(ordering)}));
}

Value equals(const Call& call) { return equal(call[0], call[1]); }

// In cel-go, two values differ unless they are found equal, even if == fails on them.
Value differs(const Call& call) {
  Value same = equal(call[0], call[1]);
  return same.is_unsupported() ? same : Value::of(same.as_bool() != true);
}

Value is_key_of(const Call& call) {
  call.meter.charge(call[0].weight());
  return Value::of(call[1].find(call[0]) != nullptr);
}

}  // namespace

std::vector<Overload> operators() {
  using enum Style;
  using enum Type;
  std::vector<Overload> all{
      {"!_", kGlobal, {kBool}, kBool, negate_bool},
      {"-_", kGlobal, {kInt}, kInt, negate_int},
      {"-_", kGlobal, {kDouble}, kDouble, negate_double},
      {"_+_", kGlobal, {kInt, kInt}, kInt, on_ints<'+'>},
      {"_-_", kGlobal, {kInt, kInt}, kInt, on_ints<'-'>},
      {"_*_", kGlobal, {kInt, kInt}, kInt, on_ints<'*'>},
      {"_/_", kGlobal, {kInt, kInt}, kInt, on_ints<'/'>},
      {"_%_", kGlobal, {kInt, kInt}, kInt, on_ints<'%'>},
      {"_+_", kGlobal, {kUint, kUint}, kUint, on_uints<'+'>},
      {"_-_", kGlobal, {kUint, kUint}, kUint, on_uints<'-'>},
      {"_*_", kGlobal, {kUint, kUint}, kUint, on_uints<'*'>},
      {"_/_", kGlobal, {kUint, kUint}, kUint, on_uints<'/'>},
      {"_%_", kGlobal, {kUint, kUint}, kUint, on_uints<'%'>},
      {"_+_", kGlobal, {kDouble, kDouble}, kDouble, on_doubles<std::plus<>>},
      {"_-_", kGlobal, {kDouble, kDouble}, kDouble, on_doubles<std::minus<>>},
      {"_*_", kGlobal, {kDouble, kDouble}, kDouble, on_doubles<std::multiplies<>>},
      {"_/_", kGlobal, {kDouble, kDouble}, kDouble, on_doubles<std::divides<>>},
      {"_+_", kGlobal, {kString, kString}, kString, concatenate_strings},
      {"_+_", kGlobal, {kList, kList}, kList, concatenate_lists},
      {"_==_", kGlobal, {kAnyType, kAnyType}, kBool, equals},
      {"_!=_", kGlobal, {kAnyType, kAnyType}, kBool, differs},
      {"@in",
       kGlobal,
       {kAnyType, kMap},
       kBool,
       is_key_of,
       /*takes_pattern=*/false,
       /*is_shallow=*/true},
  };
  for (const TypeSet types : {kNumbers, TypeSet(kString), TypeSet(kBool)}) {
    all.push_back({"_<_", kGlobal, {types, types}, kBool, relate<std::less<>>});
    all.push_back({"_<=_", kGlobal, {types, types}, kBool, relate<std::less_equal<>>});
    all.push_back({"_>_", kGlobal, {types, types}, kBool, relate<std::greater<>>});
    all.push_back({"_>=_", kGlobal, {types, types}, kBool, relate<std::greater_equal<>>});
  }
  return all;
}

}  // namespace berth::cel
