#include "cel/functions.h"
#include "cel/semantic_version.h"

namespace berth::cel {
namespace {

Value to_version(const Call& call) {
  // Every other byte may start a part of its own.
  call.meter.charge(call[0].str().size());
  const bool is_loose = call.arguments.size() == 2 && call[1].truth();
  return is_loose ? parse_loose_version(call[0].str()) : parse_version(call[0].str());
}

Value is_version(const Call& call) { return Value::of(to_version(call).is(Type::kVersion)); }

std::int64_t version_order(const Call& call) {
  const std::strong_ordering ordering =
      precedence(call[0].semantic_version(), call[1].semantic_version());
  return int{std::is_gt(ordering)} - int{std::is_lt(ordering)};
}

Value compare_versions(const Call& call) { return Value::of(version_order(call)); }
Value is_less_version(const Call& call) { return Value::of(version_order(call) < 0); }
Value is_greater_version(const Call& call) { return Value::of(version_order(call) > 0); }

template <std::size_t kPlace>
Value version_number(const Call& call) {
  return Value::of(static_cast<std::int64_t>(call[0].semantic_version().numbers[kPlace]));
}

}  // namespace

std::vector<Overload> version_functions() {
  using enum Style;
  using enum Type;
  return {
      {"semver", kGlobal, {kString}, kVersion, to_version},
      {"semver", kGlobal, {kString, kBool}, kVersion, to_version},
      {"isSemver", kGlobal, {kString}, kBool, is_version},
      {"isSemver", kGlobal, {kString, kBool}, kBool, is_version},
      {"compareTo", kMethod, {kVersion, kVersion}, kInt, compare_versions},
      {"isLessThan", kMethod, {kVersion, kVersion}, kBool, is_less_version},
      {"isGreaterThan", kMethod, {kVersion, kVersion}, kBool, is_greater_version},
      {"major", kMethod, {kVersion}, kInt, version_number<0>},
      {"minor", kMethod, {kVersion}, kInt, version_number<1>},
      {"patch", kMethod, {kVersion}, kInt, version_number<2>},
  };
}

}  // namespace berth::cel
