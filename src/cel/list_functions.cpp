#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cel/comparison.h"
#include "cel/functions.h"

namespace berth::cel {
namespace {

Value list_size(const Call& call) { return Value::of(std::int64_t{std::ssize(call[0].items())}); }
Value map_size(const Call& call) { return Value::of(std::int64_t{std::ssize(call[0].pairs())}); }

// Elements that cannot be compared with the value are passed over.
Value holds(const Value& list, const Value& value, Meter& meter) {
  Value found = Value::of(false);
  for (const Value& item : list.items()) {
    meter.charge(std::min(value.weight(), item.weight()));
    Value same = equal(value, item);
    if (same.as_bool() == true) return same;
    if (same.is_unsupported()) found = std::move(same);
  }
  return found;
}

Value is_element_of(const Call& call) { return holds(call[1], call[0], call.meter); }

template <bool kBackwards>
Value index_of_element(const Call& call) {
  const std::span<const Value> items = call[0].items();
  for (std::int64_t step = 0; step < std::ssize(items); ++step) {
    const std::int64_t index = kBackwards ? std::ssize(items) - 1 - step : step;
    call.meter.charge(items[index].weight());
    Value same = equal(items[index], call[1]);
    if (same.is_unsupported()) return same;
    if (same.as_bool() == true) return Value::of(index);
  }
  return Value::of(std::int64_t{-1});
}

// The first answer of `holds` for one of the values that is not the usual one.
Value holds_unless(bool usual, const Value& list, const Value& values, Meter& meter) {
  for (const Value& value : values.items()) {
    Value found = holds(list, value, meter);
    if (found.as_bool() != usual) return found;
  }
  return Value::of(usual);
}

Value includes_set(const Call& call) { return holds_unless(true, call[0], call[1], call.meter); }
Value intersects_set(const Call& call) { return holds_unless(false, call[1], call[0], call.meter); }

Value equals_set(const Call& call) {
  Value includes = includes_set(call);
  return includes.as_bool() == true ? holds_unless(true, call[1], call[0], call.meter) : includes;
}

bool are_ordered(std::span<const Value> items) {
  return std::ranges::all_of(items, [&](const Value& item) {
    return item.is(items[0].type()) && std::is_eq(order(item, item));
  });
}

Value unordered(std::string_view function) {
  return Value::unsupported(
      fmt::format("{} takes only elements of one type that has an order", function));
}

bool precedes(const Value& a, const Value& b) { return std::is_lt(order(a, b)); }

Value is_sorted_list(const Call& call) {
  if (!are_ordered(call[0].items())) return unordered("isSorted");
  return Value::of(std::ranges::is_sorted(call[0].items(), precedes));
}

template <bool kGreatest>
Value extreme(const Call& call) {
  const std::string_view name = kGreatest ? "max" : "min";
  const std::span<const Value> items = call[0].items();
  if (items.empty()) return Value::failure(fmt::format("{} called on empty list", name));
  if (!are_ordered(items)) return unordered(name);
  return kGreatest ? *std::ranges::max_element(items, precedes)
                   : *std::ranges::min_element(items, precedes);
}

Value sum_of(const Call& call) {
  static const std::vector<const Overload*> plus = overloads_named("_+_");
  const std::span<const Value> items = call[0].items();
  const std::optional<Type> type = items.empty() ? call.result_type : items[0].type();
  const auto is_alike = [&](const Value& item) { return item.type() == type; };
  if (!type || !kNumbers.has(*type) || !std::ranges::all_of(items, is_alike)) {
    return Value::unsupported("sum takes only numbers of one known type");
  }
  Value total = Value::of(0.0);
  if (type != Type::kDouble) total = *exactly_as(*type, total);
  for (const Value& item : items) {
    const std::array terms{total, item};
    total = dispatch(plus, {terms, call.meter});
    if (total.error()) break;
  }
  return total;
}

template <bool kLast>
Value end_of(const Call& call) {
  const std::span<const Value> items = call[0].items();
  if (items.empty()) return Value::none();
  return Value::some(kLast ? items.back() : items.front());
}

}  // namespace

std::vector<Overload> list_functions() {
  using enum Style;
  using enum Type;
  std::vector<Overload> all{
      {"size", kEither, {kList}, kInt, list_size},
      {"size", kEither, {kMap}, kInt, map_size},
      {"first", kMethod, {kList}, kOptional, end_of<false>},
      {"last", kMethod, {kList}, kOptional, end_of<true>},
  };
  for (Overload& overload : all) overload.is_shallow = true;
  all.insert(all.end(),
             {
                 {"@in", kGlobal, {kAnyType, kList}, kBool, is_element_of},
                 {"indexOf", kMethod, {kList, kAnyType}, kInt, index_of_element<false>},
                 {"lastIndexOf", kMethod, {kList, kAnyType}, kInt, index_of_element<true>},
                 {"isSorted", kMethod, {kList}, kBool, is_sorted_list},
                 {"min", kMethod, {kList}, std::nullopt, extreme<false>},
                 {"max", kMethod, {kList}, std::nullopt, extreme<true>},
                 {"sum", kMethod, {kList}, std::nullopt, sum_of},
                 {"sets.contains", kGlobal, {kList, kList}, kBool, includes_set},
                 {"sets.intersects", kGlobal, {kList, kList}, kBool, intersects_set},
                 {"sets.equivalent", kGlobal, {kList, kList}, kBool, equals_set},
             });
  return all;
}

}  // namespace berth::cel
