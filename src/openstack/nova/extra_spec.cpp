#include "openstack/nova/extra_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <compare>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/words.h"

namespace berth::nova {
namespace {

bool holds(std::string_view relation, std::partial_ordering order) {
  if (relation == "==") return std::is_eq(order);
  if (relation == "!=") return std::is_neq(order);
  if (relation == "<") return std::is_lt(order);
  if (relation == "<=") return std::is_lteq(order);
  if (relation == ">") return std::is_gt(order);
  return std::is_gteq(order);  // A lone `=` means "at least" too.
}

}  // namespace

bool meets_spec(std::string_view value, std::string_view spec) {
  std::vector<std::string_view> words = split(trim(spec), " ");
  std::erase(words, "");
  if (words.empty()) return value == spec;
  const std::string_view name = words.front();
  const std::span operands = std::span(words).subspan(1);
  const auto occurs = [&](std::string_view part) { return value.find(part) != value.npos; };

  if (name == "<or>") {
    for (std::size_t at = 0; at < operands.size(); at += 2) {
      if (operands[at] == value) return true;
    }
    return false;
  }
  if (name == "<in>") return !operands.empty() && occurs(operands[0]);
  if (name == "<all-in>") return !operands.empty() && std::ranges::all_of(operands, occurs);
  if (is_among(name, {"s==", "s!=", "s<", "s<=", "s>", "s>="})) {
    return !operands.empty() && holds(name.substr(1), value <=> operands[0]);
  }
  if (!is_among(name, {"=", "==", "!=", "<=", ">="})) return value == spec;
  if (operands.empty()) return false;
  const std::optional<double> wanted = openstack::parse_real(operands[0]);
  if (!wanted) {
    throw InputError(fmt::format("the extra spec '{}' compares numbers; for text, use s==", spec));
  }
  const std::optional<double> actual = openstack::parse_real(value);
  return actual && holds(name, *actual <=> *wanted);
}

}  // namespace berth::nova
