#include "kube/rules/arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {
namespace {

void expect_among(Value object, const std::vector<std::string>& known) {
  for (const auto& [key, value] : object.members()) {
    if (std::ranges::count(known, key) == 0) {
      value.fail(fmt::format("unknown field (known: {})", join(known, ", ")));
    }
  }
}

}  // namespace

void expect_fields(Value object, std::initializer_list<std::string_view> known) {
  expect_among(object, {known.begin(), known.end()});
}

void expect_arguments(Value args, std::initializer_list<std::string_view> known) {
  std::vector<std::string> all{"apiVersion", "kind"};
  all.insert(all.end(), known.begin(), known.end());
  expect_among(args, all);
}

std::int64_t decode_between(Value number, std::int64_t least, std::int64_t most,
                            std::int64_t absent) {
  const std::int64_t value = number.integer(absent);
  if (value < least || value > most) {
    number.fail(fmt::format("{} is not between {} and {}", value, least, most));
  }
  return value;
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
