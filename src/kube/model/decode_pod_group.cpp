// The objects that declare groups of pods, and the levels of topology that they refer to.

#include <algorithm>

#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

using enum GroupDialect;

PodGroup begin_group(Value object, GroupDialect dialect, Decoding& context) {
  return {.name = context.name(object, true),
          .dialect = dialect,
          .api_version = symbol(object["apiVersion"]),
          .uid = symbol(object["metadata"]["uid"]),
          .status = {symbol(object["status"]["phase"]), {}, object["status"]["running"].integer()}};
}

Decoded with_rules(PodGroup group, GroupRules rules) {
  group.entries[Symbol()] = intern(std::move(rules));
  return Object(std::move(group));
}

// A slip here would quietly turn a gang into loose pods.
void expect_spec_fields(Value object, std::initializer_list<std::string_view> known) {
  if (!is_stored(object)) expect_fields(object["spec"], known);
}

void leave_unchecked(Value holder, std::initializer_list<std::string_view> fields,
                     GroupRules& rules) {
  for (const std::string_view field : fields) {
    const Symbol name(field);
    if (holder[field] && std::ranges::count(rules.unchecked, name) == 0) {
      rules.unchecked.push_back(name);
    }
  }
}

std::int64_t decode_native_policy(Value policy) {
  expect_fields(policy, {"basic", "gang"});
  return policy.has("gang") ? decode_int32(policy["gang"].require("minCount"), 1) : 0;
}

GroupRules decode_minimums(Value spec) {
  return {.min_count = decode_int32(spec["minMember"], 0),
          .min_resources = to_amounts(decode_resources(spec["minResources"]))};
}

Confinement decode_kai_constraint(Value constraint) {
  return kai_confinement(constraint["topology"], constraint["requiredTopologyLevel"],
                         constraint["preferredTopologyLevel"]);
}

Decoded decode_any_coscheduling(Value object, GroupDialect dialect, Decoding& context) {
  expect_spec_fields(object, {"minMember", "minResources", "scheduleTimeoutSeconds"});
  return with_rules(begin_group(object, dialect, context), decode_minimums(object["spec"]));
}

Decoded decode_levels(Value object, GroupDialect dialect, Decoding& context) {
  TopologyLevels topology{context.name(object, false), dialect};
  for (const Value level : object.require("spec").require("levels").items()) {
    topology.levels.push_back({symbol(level.require("nodeLabel")), symbol(level["alias"])});
  }
  return Object(std::move(topology));
}

}  // namespace

GroupRules decode_native_rules(Value spec) {
  GroupRules rules;
  const Value policy = spec["schedulingPolicy"];
  // A Job's gang may leave its size to the Job.
  if (!policy.has("gang") || policy["gang"]["minCount"]) {
    rules.min_count = decode_native_policy(policy);
  }
  for (const Value level : spec["schedulingConstraints"]["topology"].items()) {
    if (!rules.confinement.empty()) level.fail("a group has at most one topology key");
    rules.confinement.required = symbol(level.require("key"));
  }
  const Value mode = spec["disruptionMode"];
  rules.goes_whole = mode.is(Value::Type::kString) ? decode_choice(mode, {"Pod", "PodGroup"}) == 1
                                                   : mode.has("all");
  if (spec["resourceClaims"].size() != 0) {
    rules.unsupported = Symbol("berth does not allocate the resourceClaims of a group");
  }
  if (spec["parentCompositePodGroupName"]) {
    rules.unsupported = Symbol("berth does not evaluate a CompositePodGroup");
  }
  return rules;
}

Confinement kai_confinement(Value topology, Value required, Value preferred) {
  if (required.string().empty() && preferred.string().empty()) return {};
  return {symbol(required), symbol(preferred), group_key(kKai, topology.string())};
}

// Volcano takes the lowest tier that holds the pods.
Confinement volcano_confinement(bool is_hard, Symbol highest_tier) {
  return {is_hard ? std::move(highest_tier) : Symbol(), Symbol("1"),
          group_key(kVolcano, kHyperNodeLevels)};
}

Confinement decode_network_topology(Value topology) {
  if (!topology) return {};
  const Symbol name = symbol(topology["highestTierName"]);
  const std::int32_t tier = decode_int32(topology["highestTierAllowed"], 0, 1);
  return volcano_confinement(decode_choice(topology["mode"], {"soft", "hard", ""}) != 0,
                             name.empty() ? Symbol(std::to_string(tier)) : name);
}

Decoded decode_native_group(Value object, Decoding& context) {
  expect_spec_fields(object, {"schedulingPolicy", "schedulingConstraints", "disruptionMode",
                              "priority", "priorityClassName", "preemptionPolicy", "resourceClaims",
                              "podGroupTemplateRef", "workloadRef", "parentCompositePodGroupName"});
  const Value spec = object.require("spec");
  PodGroup group = begin_group(object, kNative, context);
  for (const Value condition : object["status"]["conditions"].items()) {
    if (condition["type"].string() != group.condition()) continue;
    group.status = {symbol(condition["status"]), symbol(condition["message"])};
  }
  GroupRules rules = decode_native_rules(spec);
  rules.min_count = decode_native_policy(spec.require("schedulingPolicy"));
  rules.is_uniform = !group.api_version.str().ends_with("/v1alpha2");
  if (const Value priority = spec["priority"]) {
    rules.priority = decode_int32(priority, std::numeric_limits<std::int32_t>::min());
  }
  rules.priority_class = symbol(spec["priorityClassName"]);
  if (!rules.is_uniform) leave_unchecked(spec, {"priorityClassName"}, rules);
  if (decode_may_preempt(spec["preemptionPolicy"]) == false) rules.may_preempt = false;
  return with_rules(std::move(group), std::move(rules));
}

// From 1.36 on, a Workload has only the templates from which a controller makes PodGroups.
Decoded decode_native_workload(Value object, Decoding& context) {
  const Value entries = object["spec"]["podGroups"];
  if (!entries) return {};
  PodGroup group = begin_group(object, kNative, context);
  for (const Value entry : entries.items()) {
    group.entries[symbol(entry.require("name"))] =
        intern(GroupRules{.min_count = decode_native_policy(entry.require("policy"))});
  }
  return Object(std::move(group));
}

Decoded decode_coscheduling_group(Value object, Decoding& context) {
  return decode_any_coscheduling(object, kCoscheduling, context);
}

Decoded decode_old_coscheduling_group(Value object, Decoding& context) {
  return decode_any_coscheduling(object, kOldCoscheduling, context);
}

Decoded decode_volcano_group(Value object, Decoding& context) {
  expect_spec_fields(object, {"minMember", "minTaskMember", "minResources", "queue",
                              "priorityClassName", "networkTopology", "subGroupPolicy"});
  const Value spec = object["spec"];
  GroupRules rules = decode_minimums(spec);
  rules.queue = Symbol(spec["queue"] ? spec["queue"].string() : kVolcanoQueue);
  rules.confinement = decode_network_topology(spec["networkTopology"]);
  std::int64_t of_tasks = 0;
  for (const auto& [task, count] : spec["minTaskMember"].members()) {
    rules.parts.push_back({.name = Symbol(task), .min_count = decode_int32(count, 0)});
    of_tasks += rules.parts.back().min_count;
  }
  // Volcano ignores minTaskMember if its sum is above minMember.
  if (of_tasks > rules.min_count) rules.parts.clear();
  for (const Value policy : spec["subGroupPolicy"].items()) {
    rules.parts.push_back(
        {.name = symbol(policy["name"]),
         .min_count = decode_int32(policy["subGroupSize"], 1, 1),
         .confinement = decode_network_topology(policy["networkTopology"]),
         .selector = decode_selector(policy["labelSelector"]).value_or(Selector()),
         .split_by = decode_symbols(policy["matchLabelKeys"])});
    leave_unchecked(policy, {"minSubGroups"}, rules);
  }
  leave_unchecked(spec, {"priorityClassName"}, rules);
  return with_rules(begin_group(object, kVolcano, context), std::move(rules));
}

Decoded decode_kai_group(Value object, Decoding& context) {
  const Value spec = object["spec"];
  GroupRules rules{.min_count = decode_int32(spec["minMember"], 0),
                   .confinement = decode_kai_constraint(spec["topologyConstraint"]),
                   .goes_whole = true,
                   .queue = Symbol(spec["queue"] ? spec["queue"].string() : kKaiQueue)};
  for (const Value part : spec["subGroups"].items()) {
    rules.parts.push_back({symbol(part.require("name")), symbol(part["parent"]),
                           decode_int32(part["minMember"], 0),
                           decode_kai_constraint(part["topologyConstraint"])});
    leave_unchecked(part, {"minSubGroup"}, rules);
  }
  leave_unchecked(spec, {"minSubGroup", "priorityClassName", "preemptibility", "preemptionDelay"},
                  rules);
  return with_rules(begin_group(object, kKai, context), std::move(rules));
}

Decoded decode_kueue_topology(Value object, Decoding& context) {
  return decode_levels(object, kKueue, context);
}

Decoded decode_kai_topology(Value object, Decoding& context) {
  return decode_levels(object, kKai, context);
}

Decoded decode_hyper_node(Value object, Decoding& context) {
  const Value spec = object.require("spec");
  HyperNode hyper{context.name(object, false), decode_int32(spec.require("tier"), 1),
                  symbol(spec["tierName"])};
  for (const Value member : spec["members"].items()) {
    const Value selector = member["selector"];
    hyper.members.push_back({decode_choice(member["type"], {"Node", "HyperNode"}) == 0,
                             symbol(selector["exactMatch"]["name"]),
                             symbol(selector["regexMatch"]["pattern"]),
                             decode_selector(selector["labelMatch"])});
  }
  return Object(std::move(hyper));
}

}  // namespace berth::kube
