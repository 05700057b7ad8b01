#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "cel/comparison.h"
#include "cel/functions.h"
#include "cel/unicode.h"

namespace berth::cel {
namespace {

Value not_convertible(Type type) {
  return Value::failure(fmt::format("type conversion error from 'string' to '{}'", name_of(type)));
}

// The shortest digits that read back, laid out as Go's %g does.
std::string double_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  const double size = std::abs(number);
  const bool is_plain = size == 0 || (size >= 1e-4 && size < 1e6);
  const std::chars_format layout =
      is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number, layout).ptr};
}

Value truncated(const Value& number) {
  return number.is(Type::kDouble) ? Value::of(std::trunc(number.real())) : number;
}

Value number_to_int(const Call& call) {
  // cel-go also refuses the double that equals the least int.
  const bool is_too_low = call[0].is(Type::kDouble) && call[0].real() <= -0x1p63;
  const std::optional<Value> whole = exactly_as(Type::kInt, truncated(call[0]));
  return whole && !is_too_low ? *whole : Value::failure("integer overflow");
}

Value number_to_uint(const Call& call) {
  const bool is_negative = call[0].is(Type::kDouble) && call[0].real() < 0;
  const std::optional<Value> whole = exactly_as(Type::kUint, truncated(call[0]));
  return whole && !is_negative ? *whole : Value::failure("unsigned integer overflow");
}

Value number_to_double(const Call& call) {
  if (call[0].is(Type::kInt)) return Value::of(static_cast<double>(call[0].integer()));
  return call[0].is(Type::kUint) ? Value::of(static_cast<double>(call[0].natural())) : call[0];
}

// from_chars takes no plus sign.
std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

template <typename T>
Value read_whole(std::string_view text, Type type) {
  T number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_read = fault == std::errc() && end == text.data() + text.size();
  return is_read ? Value::of(number) : not_convertible(type);
}

Value string_to_int(const Call& call) {
  return read_whole<std::int64_t>(without_plus(call[0].str()), Type::kInt);
}

Value string_to_uint(const Call& call) {
  return read_whole<std::uint64_t>(call[0].str(), Type::kUint);
}

Value string_to_double(const Call& call) {
  const std::string_view text = without_plus(call[0].str());
  double number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view rest = text.substr(end - text.data());
  // Go has its own rules for hexadecimal digits, underscores, NaN and the ends of the range.
  if ((fault == std::errc() && rest.find_first_of("xX_") != std::string_view::npos) ||
      std::isnan(number) || fault == std::errc::result_out_of_range) {
    return Value::unsupported(
        fmt::format("double({}) is not supported", quoted_text(call[0].str())));
  }
  return fault == std::errc() && rest.empty() ? Value::of(number) : not_convertible(Type::kDouble);
}

Value string_to_bool(const Call& call) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, call[0].str()) != words.end();
  };
  if (is_one_of({"true", "True", "TRUE", "t", "T", "1"})) return Value::of(true);
  if (is_one_of({"false", "False", "FALSE", "f", "F", "0"})) return Value::of(false);
  return not_convertible(Type::kBool);
}

Value to_text(const Call& call) { return Value::text(plain_text(call[0])); }
Value unchanged(const Call& call) { return call[0]; }
Value type_of(const Call& call) { return Value::of(call[0].type()); }

}  // namespace

std::string plain_text(const Value& value) {
  switch (value.type()) {
    case Type::kBool: return value.truth() ? "true" : "false";
    case Type::kInt: return std::to_string(value.integer());
    case Type::kUint: return std::to_string(value.natural());
    case Type::kDouble: return double_text(value.real());
    default: return value.str();
  }
}

std::vector<Overload> conversions() {
  using enum Style;
  using enum Type;
  return {
      {"int", kGlobal, {kNumbers}, kInt, number_to_int},
      {"int", kGlobal, {kString}, kInt, string_to_int},
      {"uint", kGlobal, {kNumbers}, kUint, number_to_uint},
      {"uint", kGlobal, {kString}, kUint, string_to_uint},
      {"double", kGlobal, {kNumbers}, kDouble, number_to_double},
      {"double", kGlobal, {kString}, kDouble, string_to_double},
      {"bool", kGlobal, {kBool}, kBool, unchanged},
      {"bool", kGlobal, {kString}, kBool, string_to_bool},
      {"string", kGlobal, {kNumbers | kBool | kString}, kString, to_text},
      {"dyn",
       kGlobal,
       {kAnyType},
       std::nullopt,
       unchanged,
       /*takes_pattern=*/false,
       /*is_shallow=*/true},
      {"type", kGlobal, {kAnyType}, kType, type_of, /*takes_pattern=*/false, /*is_shallow=*/true},
  };
}

}  // namespace berth::cel
