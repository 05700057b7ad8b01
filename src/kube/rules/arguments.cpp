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

}  // namespace berth::kube
