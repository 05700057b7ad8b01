#include "kube/rules/arguments.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>

namespace berth::kube {

void expect_arguments(Value args, std::initializer_list<std::string_view> known) {
  std::vector<std::string_view> all{"apiVersion", "kind"};
  all.insert(all.end(), known.begin(), known.end());
  expect_fields(args, all);
}

std::int64_t decode_between(Value number, std::int64_t least, std::int64_t most,
                            std::int64_t absent) {
  const std::int64_t value = number.integer(absent);
  if (value < least || value > most) {
    number.fail(fmt::format("{} is not between {} and {}", value, least, most));
  }
  return value;
}

std::chrono::milliseconds decode_duration(Value text, std::chrono::milliseconds absent) {
  absl::Duration time;
  if (text &&
      (!text.is(Value::Type::kString) || !absl::ParseDuration(std::string(text.string()), &time) ||
       time < absl::ZeroDuration())) {
    text.fail(fmt::format("{} is not a time like 30s", text.json()));
  }
  if (time == absl::ZeroDuration()) return absent;
  return absl::ToChronoMilliseconds(std::clamp(time, absl::Milliseconds(1), absl::Hours(24)));
}

std::vector<CurvePoint> decode_curve(Value shape) {
  std::vector<CurvePoint> curve;
  for (const Value point : shape.items()) {
    expect_fields(point, {"utilization", "score"});
    const std::int64_t least = curve.empty() ? 0 : curve.back().used + 1;
    curve.push_back({static_cast<Score>(decode_between(point["utilization"], least, 100, 0)),
                     static_cast<Score>(decode_between(point["score"], 0, 10, 0) * 10)});
  }
  return curve;
}

}  // namespace berth::kube
