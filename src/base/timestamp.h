#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

// Whole seconds since 1970, UTC.
enum class Timestamp : std::int64_t {};

constexpr std::int64_t seconds_between(Timestamp from, Timestamp to) {
  return static_cast<std::int64_t>(to) - static_cast<std::int64_t>(from);
}

// RFC 3339, as in 2025-03-04T10:06:30Z.
std::optional<Timestamp> parse_timestamp(std::string_view text);
std::string to_string(Timestamp time);

// "45s", "12m", "3h", "9d".
std::string describe_duration(std::int64_t seconds);

}  // namespace berth
