#include "cel/functions.h"

namespace berth::cel {
namespace {

Value full_optional(const Call& call) { return Value::some(call[0]); }
Value empty_optional(const Call& /*call*/) { return Value::none(); }
Value has_content(const Call& call) { return Value::of(call[0].content() != nullptr); }

Value content_of(const Call& call) {
  return call[0].content() ? *call[0].content() : Value::failure("optional.none() dereference");
}

}  // namespace

// `or`, `orValue`, `optMap` and `optFlatMap` may skip an operand, so the evaluator has them.
std::vector<Overload> optional_functions() {
  using enum Style;
  using enum Type;
  std::vector<Overload> all{
      {"optional.of", kGlobal, {kAnyType}, kOptional, full_optional},
      {"optional.none", kGlobal, {}, kOptional, empty_optional},
      {"hasValue", kMethod, {kOptional}, kBool, has_content},
      {"value", kMethod, {kOptional}, std::nullopt, content_of},
  };
  for (Overload& overload : all) overload.is_shallow = true;
  return all;
}

}  // namespace berth::cel
