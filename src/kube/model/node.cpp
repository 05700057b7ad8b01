#include "kube/model/node.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {
namespace {

bool bears_value(const Toleration& toleration, const Symbol& value) {
  if (!toleration.is_numeric()) return !toleration.value || *toleration.value == value;
  const std::optional<std::int64_t> bound = parse_taint_number(*toleration.value);
  const std::optional<std::int64_t> number = parse_taint_number(value);
  if (!bound || !number) return false;
  return toleration.comparison == Toleration::Comparison::kLess ? *number < *bound
                                                                : *number > *bound;
}

}  // namespace

std::string_view to_string(Effect effect) {
  switch (effect) {
    case Effect::kNoSchedule: return "NoSchedule";
    case Effect::kPreferNoSchedule: return "PreferNoSchedule";
    case Effect::kNoExecute: return "NoExecute";
    case Effect::kAny: break;
  }
  return "";
}

std::string Taint::str() const {
  return fmt::format("{}{}{}:{}", key.str(), value.empty() ? "" : "=", value.str(),
                     to_string(effect));
}

std::optional<std::int64_t> parse_taint_number(const Symbol& value) {
  const std::optional<std::int64_t> number = parse_integer(value.str());
  return number && std::to_string(*number) == value.str() ? number : std::nullopt;
}

bool tolerates(const Tolerations& tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) {
    return (toleration.key.empty() || toleration.key == taint.key) &&
           (toleration.effect == Effect::kAny || toleration.effect == taint.effect) &&
           bears_value(toleration, taint.value);
  });
}

bool may_schedule(const Tolerations& tolerations, const Taints& taints) {
  return std::ranges::all_of(taints, [&](const Taint& taint) {
    return taint.effect == Effect::kPreferNoSchedule || tolerates(tolerations, taint);
  });
}

std::string name_features(NodeFeatures features) {
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < kNodeFeatureNames.size(); ++bit) {
    if ((features >> bit & 1) != 0) names.emplace_back(kNodeFeatureNames[bit]);
  }
  return join(names, ", ");
}

bool NodeTerm::matches(const Node& node) const {
  return !(labels.empty() && names.empty()) && labels.matches(node.labels) &&
         std::ranges::all_of(names.requirements,
                             [&](const Requirement& each) { return each.accepts(&node.name); });
}

std::string NodeTerm::str() const {
  return labels.str() + (labels.empty() || names.empty() ? "" : ",") + names.str();
}

bool matches(const NodeSelector& selector, const Node& node) {
  return std::ranges::any_of(selector, [&](const NodeTerm& term) { return term.matches(node); });
}

std::string describe(const NodeSelector& selector) {
  std::vector<std::string> terms;
  terms.reserve(selector.size());
  for (const NodeTerm& term : selector) {
    terms.push_back(term.str().empty() ? "an empty term" : term.str());
  }
  return join(terms, " or ");
}

}  // namespace berth::kube
