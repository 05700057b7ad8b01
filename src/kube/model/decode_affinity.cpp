#include <fmt/core.h>

#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

// A misspelt rule would otherwise be passed over, and the pod placed as if it had none.
void expect_only_rules(Value affinity) {
  for (const auto& [key, value] : affinity.members()) {
    if (key != kRequiredField && key != kPreferredField) {
      throw UnknownError(value, fmt::format("unknown field: there are {} and {}", kRequiredField,
                                            kPreferredField));
    }
  }
}

std::int32_t decode_weight(Value preference) {
  const Value weight = preference.require("weight");
  if (weight.integer() < 1 || weight.integer() > 100) {
    weight.fail(fmt::format("{} is not between 1 and 100", weight.integer()));
  }
  return decode_int32(weight, 1);
}

NodeTerm decode_node_term(Value term) {
  NodeTerm result{decode_expressions(term["matchExpressions"]),
                  decode_expressions(term["matchFields"])};
  for (const Requirement& field : result.names.requirements) {
    if (field.key != "metadata.name" || field.op > Operator::kNotIn) {
      term["matchFields"].fail("only metadata.name can be matched, with In or NotIn");
    }
  }
  return result;
}

Interned<LabelKeys> decode_label_keys(Value term) {
  return intern(
      LabelKeys{decode_symbols(term["matchLabelKeys"]), decode_symbols(term["mismatchLabelKeys"])});
}

AffinityTerm decode_term(Value term, AffinityTerm::Kind kind, std::int32_t weight,
                         const Symbol& ns) {
  PodQuery query{decode_selector(term["labelSelector"]), decode_symbols(term["namespaces"]),
                 decode_selector(term["namespaceSelector"])};
  const bool crosses = !query.namespaces.empty() || query.namespace_selector;
  if (!crosses) query.namespaces = {ns};
  return {kind,
          weight,
          symbol(term.require("topologyKey")),
          intern(std::move(query)),
          decode_label_keys(term),
          crosses};
}

bool decode_honours(Value policy, bool absent) {
  return policy ? decode_choice(policy, {"Honor", "Ignore"}) == 0 : absent;
}

}  // namespace

Effect decode_effect(Value effect) {
  return static_cast<Effect>(
      decode_choice(effect, {"", "NoSchedule", "PreferNoSchedule", "NoExecute"}));
}

Tolerations decode_tolerations(Value list) {
  Tolerations tolerations;
  for (const Value each : list.items()) {
    using enum Toleration::Comparison;
    const std::size_t op = decode_choice(each["operator"], {"Exists", "Equal", "Lt", "Gt", ""});
    const bool any_value = op == 0;
    tolerations.push_back(
        {symbol(each["key"]), any_value ? std::nullopt : std::optional(symbol(each["value"])),
         decode_effect(each["effect"]), static_cast<bool>(each["tolerationSeconds"]),
         each["tolerationSeconds"].integer(),
         std::array{kEqual, kEqual, kLess, kGreater, kEqual}[op]});
  }
  return tolerations;
}

std::optional<NodeSelector> decode_node_selector(Value selector) {
  if (!selector) return std::nullopt;
  NodeSelector terms;
  for (const Value term : selector.require("nodeSelectorTerms").items()) {
    terms.push_back(decode_node_term(term));
  }
  return terms;
}

NodeAffinity decode_node_affinity(Value affinity) {
  expect_only_rules(affinity);
  NodeAffinity result{.required = decode_node_selector(affinity[kRequiredField])};
  for (const Value each : affinity[kPreferredField].items()) {
    result.preferred.push_back({decode_weight(each), decode_node_term(each["preference"])});
  }
  return result;
}

PodAffinity decode_pod_affinity(Value affinity, const Symbol& ns) {
  using enum AffinityTerm::Kind;
  PodAffinity terms;
  for (const bool attracts : {true, false}) {
    const Value rules = affinity[attracts ? "podAffinity" : "podAntiAffinity"];
    expect_only_rules(rules);
    for (const Value term : rules[kRequiredField].items()) {
      terms.push_back(decode_term(term, attracts ? kRequired : kForbidden, 0, ns));
    }
    for (const Value each : rules[kPreferredField].items()) {
      const std::int32_t weight = decode_weight(each);
      terms.push_back(decode_term(each.require("podAffinityTerm"), kPreferred,
                                  attracts ? weight : -weight, ns));
    }
  }
  return terms;
}

Spread decode_spread(Value constraints, const Symbol& ns) {
  std::vector<SpreadConstraint> hard;
  std::vector<SpreadConstraint> soft;
  for (const Value each : constraints.items()) {
    const bool is_hard =
        decode_choice(each.require("whenUnsatisfiable"), {"DoNotSchedule", "ScheduleAnyway"}) == 0;
    (is_hard ? hard : soft)
        .push_back({
            .topology_key = symbol(each.require("topologyKey")),
            .max_skew = decode_int32(each.require("maxSkew"), 1),
            .min_domains = decode_int32(each["minDomains"], 1, 1),
            .honours_affinity = decode_honours(each["nodeAffinityPolicy"], true),
            .honours_taints = decode_honours(each["nodeTaintsPolicy"], false),
            .query = intern(PodQuery{decode_selector(each["labelSelector"]), {ns}}),
            .label_keys = decode_label_keys(each),
        });
  }
  return {SpreadConstraints::of(std::move(hard)), SpreadConstraints::of(std::move(soft))};
}

}  // namespace berth::kube
