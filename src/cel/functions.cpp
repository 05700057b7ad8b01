#include "cel/functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::cel {
namespace {

std::vector<Overload> all_overloads() {
  std::vector<Overload> all;
  for (const auto group :
       {operators, conversions, string_functions, format_functions, pattern_functions,
        list_functions, optional_functions, quantity_functions, version_functions}) {
    for (Overload& overload : group()) all.push_back(std::move(overload));
  }
  return all;
}

bool takes(const Overload& overload, std::span<const Value> arguments) {
  return std::ranges::equal(overload.parameters, arguments, [](TypeSet types, const Value& value) {
    return types.has(value.type());
  });
}

// cel-go has three wordings, by how the function is bound.
Value mismatch(std::span<const Overload* const> overloads, const Call& call) {
  const std::string_view name = overloads.front()->name;
  if (call.pattern || name == "!_" || name == "@in" || name == "contains" || name == "startsWith" ||
      name == "endsWith") {
    return no_such_overload();
  }
  const bool is_operator = name.ends_with('_');
  if (!is_operator && name != "size" && name != "matches") {
    return no_overload_for(name, call.arguments);
  }
  // These are left to the first argument, if it has such an operation at all.
  const bool is_handed_over = call[0].is(Type::kString) ||
                              (name == "-_" && call[0].is(Type::kBool)) ||
                              std::ranges::any_of(overloads, [&](const Overload* overload) {
                                return overload->parameters[0].has(call[0].type());
                              });
  return is_handed_over ? no_such_overload()
                        : Value::failure(fmt::format("no such overload: {}", name));
}

}  // namespace

std::vector<const Overload*> overloads_named(std::string_view name) {
  static const std::vector<Overload> all = all_overloads();
  std::vector<const Overload*> named;
  for (const Overload& overload : all) {
    if (overload.name == name) named.push_back(&overload);
  }
  return named;
}

Value dispatch(std::span<const Overload* const> overloads, const Call& call) {
  for (const Overload* overload : overloads) {
    if (!takes(*overload, call.arguments)) continue;
    if (!overload->is_shallow) {
      for (const Value& argument : call.arguments) call.meter.charge(argument.weight() - 1);
    }
    return overload->body(call);
  }
  return mismatch(overloads, call);
}

Value no_such_overload() { return Value::failure("no such overload"); }

Value no_overload_for(std::string_view name, std::span<const Value> arguments) {
  std::vector<std::string> types;
  types.reserve(arguments.size());
  for (const Value& argument : arguments) types.emplace_back(argument.type_name());
  return Value::failure(fmt::format("no such overload: {}({})", name, join(types, ", ")));
}

}  // namespace berth::cel
