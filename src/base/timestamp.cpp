#include "base/timestamp.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace berth {
namespace {

// The form in which the API server writes every time. A running pod has about eight.
std::optional<Timestamp> parse_whole_utc(std::string_view text) {
  constexpr std::string_view kForm = "0000-00-00T00:00:00Z";
  const auto fits = [](char c, char form) {
    return form == '0' ? c >= '0' && c <= '9' : c == form;
  };
  if (!std::ranges::equal(text, kForm, fits)) return std::nullopt;
  const auto pair_at = [&](std::size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  const auto date = std::chrono::year(pair_at(0) * 100 + pair_at(2)) / pair_at(5) / pair_at(8);
  if (!date.ok() || pair_at(11) > 23 || pair_at(14) > 59 || pair_at(17) > 59) return std::nullopt;
  const std::chrono::seconds time((pair_at(11) * 60 + pair_at(14)) * 60 + pair_at(17));
  return Timestamp{(std::chrono::sys_days(date) + time).time_since_epoch().count()};
}

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (const std::optional<Timestamp> plain = parse_whole_utc(text)) return plain;
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr) ||
      time == absl::InfiniteFuture() || time == absl::InfinitePast()) {
    return std::nullopt;
  }
  return Timestamp{absl::ToUnixSeconds(time)};
}

std::string to_string(Timestamp time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                          absl::FromUnixSeconds(static_cast<std::int64_t>(time)),
                          absl::UTCTimeZone());
}

std::string describe_duration(std::int64_t seconds) {
  constexpr std::int64_t kMinute = 60;
  constexpr std::int64_t kHour = 60 * kMinute;
  constexpr std::int64_t kDay = 24 * kHour;
  if (seconds < 2 * kMinute) return fmt::format("{}s", seconds);
  if (seconds < 2 * kHour) return fmt::format("{}m", seconds / kMinute);
  if (seconds < 2 * kDay) return fmt::format("{}h", seconds / kHour);
  return fmt::format("{}d", seconds / kDay);
}

}  // namespace berth
