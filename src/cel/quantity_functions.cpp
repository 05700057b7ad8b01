#include "cel/functions.h"
#include "cel/scaled_quantity.h"

namespace berth::cel {
namespace {

Value to_quantity(const Call& call) { return parse_quantity(call[0].str()); }

Value is_quantity(const Call& call) {
  Value quantity = to_quantity(call);
  return quantity.is_unsupported() ? quantity : Value::of(quantity.is(Type::kQuantity));
}

std::int64_t sign_of(Sum number) { return int{number > 0} - int{number < 0}; }
Sum excess(const Call& call) { return call[0].quantity().nanos - call[1].quantity().nanos; }

Value quantity_sign(const Call& call) { return Value::of(sign_of(call[0].quantity().nanos)); }
Value compare_quantities(const Call& call) { return Value::of(sign_of(excess(call))); }
Value is_less_quantity(const Call& call) { return Value::of(excess(call) < 0); }
Value is_greater_quantity(const Call& call) { return Value::of(excess(call) > 0); }
Value as_float(const Call& call) { return Value::of(call[0].quantity().approximate()); }
Value is_integer(const Call& call) {
  return Value::of(call[0].quantity().as_integer().has_value());
}

Value as_integer(const Call& call) {
  const std::optional<std::int64_t> units = call[0].quantity().as_integer();
  return units ? Value::of(*units) : Value::failure("cannot convert value to integer");
}

template <int kSign>
Value add_signed(const Call& call) {
  return add_quantities(
      call[0].quantity(), kSign,
      call[1].is(Type::kInt) ? whole_quantity(call[1].integer()) : call[1].quantity());
}

}  // namespace

std::vector<Overload> quantity_functions() {
  using enum Style;
  using enum Type;
  return {
      {"quantity", kGlobal, {kString}, kQuantity, to_quantity},
      {"isQuantity", kGlobal, {kString}, kBool, is_quantity},
      {"sign", kGlobal, {kQuantity}, kInt, quantity_sign},
      {"compareTo", kMethod, {kQuantity, kQuantity}, kInt, compare_quantities},
      {"isLessThan", kMethod, {kQuantity, kQuantity}, kBool, is_less_quantity},
      {"isGreaterThan", kMethod, {kQuantity, kQuantity}, kBool, is_greater_quantity},
      {"asApproximateFloat", kMethod, {kQuantity}, kDouble, as_float},
      {"isInteger", kMethod, {kQuantity}, kBool, is_integer},
      {"asInteger", kMethod, {kQuantity}, kInt, as_integer},
      {"add", kMethod, {kQuantity, TypeSet(kQuantity) | kInt}, kQuantity, add_signed<1>},
      {"sub", kMethod, {kQuantity, TypeSet(kQuantity) | kInt}, kQuantity, add_signed<-1>},
  };
}

}  // namespace berth::cel
