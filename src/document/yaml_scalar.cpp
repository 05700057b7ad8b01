#include "document/yaml_scalar.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <initializer_list>

#include "base/text.h"

namespace berth {
namespace {

template <typename Number, typename... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base...);
  return error == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  if (text.size() < 2 || text[0] != '0') return parse_whole<std::uint64_t>(text, 10);
  switch (text[1] | 0x20) {
    case 'x': return parse_whole<std::uint64_t>(text.substr(2), 16);
    case 'o': return parse_whole<std::uint64_t>(text.substr(2), 8);
    case 'b': return parse_whole<std::uint64_t>(text.substr(2), 2);
    default: return parse_whole<std::uint64_t>(text, 8);
  }
}

std::optional<std::string> number_as_json(std::string_view text) {
  const std::string_view sign = text[0] == '-' ? "-" : "";
  if (text[0] == '-' || text[0] == '+') text.remove_prefix(1);
  if (text.empty() || (text[0] != '.' && (text[0] < '0' || text[0] > '9'))) return std::nullopt;
  std::string digits(text);
  std::erase(digits, '_');
  const auto whole = parse_unsigned(digits);
  if (whole && (sign.empty() || *whole <= INT64_MAX)) return fmt::format("{}{}", sign, *whole);
  const auto real = parse_whole<double>(digits);
  if (!real || !std::isfinite(*real)) return std::nullopt;
  return fmt::format("{}{}", sign, *real);
}

}  // namespace

std::optional<std::string> plain_scalar_as_json(std::string_view text) {
  constexpr std::size_t kLongestWord = 5;
  constexpr std::string_view kInitials = "~nNtTyYoOfF";
  if (text.empty() ||
      (text.size() <= kLongestWord && std::ranges::count(kInitials, text[0]) != 0)) {
    if (is_among(text, {"", "~", "null", "Null", "NULL"})) return "null";
    if (is_among(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"})) {
      return "true";
    }
    if (is_among(text,
                 {"false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"})) {
      return "false";
    }
  }
  return number_as_json(text);
}

}  // namespace berth
