// Slices, classes and taint rules, in every version of their API.

#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

// From the three fields that slices and devices have for it. nullopt if none is set.
std::optional<Reach> decode_reach(Value holder) {
  const Symbol node = symbol(holder["nodeName"]);
  std::optional<NodeSelector> selector = decode_node_selector(holder["nodeSelector"]);
  const int stated =
      (node.empty() ? 0 : 1) + (selector ? 1 : 0) + (holder["allNodes"].boolean() ? 1 : 0);
  if (stated == 0) return std::nullopt;
  if (stated > 1) holder.fail("only one of nodeName, nodeSelector and allNodes may be set");
  if (selector && selector->size() != 1) {
    holder["nodeSelector"].fail("it must have exactly one term");
  }
  return Reach{node, selector ? intern(std::move(*selector)) : Interned<NodeSelector>()};
}

AttributeValue decode_attribute(Value attribute) {
  using enum AttributeValue::Type;
  std::optional<AttributeValue> result;
  for (const auto& [key, value] : attribute.members()) {
    if (!value) continue;
    if (result) attribute.fail("an attribute has one value");
    if (key == "string") {
      result = {.type = kText, .text = symbol(value)};
    } else if (key == "int") {
      result = {kInteger, value.integer()};
    } else if (key == "version") {
      result = {.type = kVersion, .text = symbol(value)};
    } else if (key == "bool") {
      result = {kBoolean, value.boolean() ? 1 : 0};
    } else {
      expect_fields(attribute, {"int", "bool", "string", "version"});
    }
  }
  if (!result) attribute.fail("it needs one of int, bool, string and version");
  return std::move(*result);
}

std::optional<Quantity> decode_optional_quantity(Value value) {
  return value ? std::optional(decode_quantity(value)) : std::nullopt;
}

DeviceCapacity::Policy decode_request_policy(Value policy) {
  expect_fields(policy, {"default", "validValues", "validRange"});
  const Value range = policy["validRange"];
  expect_fields(range, {"min", "max", "step"});
  DeviceCapacity::Policy result{.usual = decode_optional_quantity(policy["default"])};
  for (const Value each : policy["validValues"].items()) {
    result.choices.push_back(decode_quantity(each));
  }
  if (!range) return result;
  result.least = decode_quantity(range.require("min"));
  result.most = decode_optional_quantity(range["max"]);
  result.step = decode_optional_quantity(range["step"]);
  return result;
}

std::vector<DeviceCapacity> decode_capacities(Value map) {
  std::vector<DeviceCapacity> capacities;
  for (const auto& [name, value] : map.members()) {
    // v1alpha3 has the bare amount.
    if (!value.is(Value::Type::kObject)) {
      capacities.push_back({Symbol(name), decode_quantity(value)});
      continue;
    }
    expect_fields(value, {"value", "requestPolicy"});
    capacities.push_back({Symbol(name), decode_quantity(value.require("value")),
                          intern(decode_request_policy(value["requestPolicy"]))});
  }
  return capacities;
}

Interned<CounterSets> decode_counter_sets(Value list, std::string_view name_field) {
  CounterSets sets;
  for (const Value each : list.items()) {
    expect_fields(each, {name_field, "counters"});
    CounterSet& set = sets.emplace_back(CounterSet{symbol(each.require(name_field))});
    for (const auto& [name, counter] : each["counters"].members()) {
      set.counters.push_back({Symbol(name), decode_quantity(counter.require("value"))});
    }
  }
  return intern(std::move(sets));
}

void expect_taint_fields(Value taint) {
  expect_fields(taint, {"key", "value", "effect", "timeAdded"});
}

// nullopt for a taint that only informs. Kubernetes treats an effect from a later release so too.
std::optional<Taint> decode_device_taint(Value taint, const Decoding& context) {
  const Value effect = taint.require("effect");
  if (effect.string() == "NoSchedule" || effect.string() == "NoExecute") {
    return Taint{symbol(taint.require("key")), symbol(taint["value"]), decode_effect(effect)};
  }
  if (!context.is_stored) decode_choice(effect, {"NoSchedule", "NoExecute", "None"});
  return std::nullopt;
}

void decode_device_fields(Value fields, Decoding& context, Device& device) {
  bool has_reach = false;
  for (const Value::Member& member : fields.members()) {
    const std::string_view key = member.key;
    const Value value = member.value;
    if (key == "name" || !value) continue;
    if (key == "attributes") {
      device.attributes.reserve(value.size());
      for (const auto& [name, attribute] : value.members()) {
        device.attributes.push_back({Symbol(name), decode_attribute(attribute)});
      }
    } else if (key == "capacity") {
      device.capacities =
          context.known_capacities.get(value, "", [&] { return intern(decode_capacities(value)); });
    } else if (key == "consumesCounters") {
      device.draws = decode_counter_sets(value, "counterSet");
    } else if (key == "taints") {
      Taints taints;
      for (const Value each : value.items()) {
        expect_taint_fields(each);
        if (const auto taint = decode_device_taint(each, context)) taints.push_back(*taint);
      }
      device.taints = intern(std::move(taints));
    } else if (key == "nodeName" || key == "nodeSelector" || key == "allNodes") {
      has_reach = true;
    } else if (key == "allowMultipleAllocations") {
      device.is_shareable = value.boolean();
    } else if (key == "bindsToNode") {
      device.binds_to_node = value.boolean();
    } else if (key == "bindingConditions" || key == "bindingFailureConditions") {
      device.binding = decode_binding_conditions(fields);
    } else {
      expect_fields(fields, {"name", "attributes", "capacity", "consumesCounters", "taints",
                             "nodeName", "nodeSelector", "allNodes", "allowMultipleAllocations",
                             "bindsToNode", "bindingConditions", "bindingFailureConditions"});
    }
  }
  if (has_reach) device.reach = intern(decode_reach(fields).value_or(Reach()));
}

Device decode_device(Value each, bool needs_reach, Decoding& context) {
  Device device{symbol(each.require("name"))};
  // Before v1beta2, all but the name is one level down.
  const Value basic = each["basic"];
  const Value fields = basic ? basic : each;
  device.is_unknown = !context.attempt([&] {
    if (basic) expect_fields(each, {"name", "basic"});
    decode_device_fields(fields, context, device);
  });
  if (needs_reach && !device.is_unknown && !decode_reach(fields)) {
    fields.fail("with perDeviceNodeSelection, it needs nodeName, nodeSelector or allNodes");
  }
  return device;
}

}  // namespace

DeviceSelectors decode_device_selectors(Value list) {
  constexpr std::size_t kMostSelectors = 32;
  std::vector<Symbol> expressions;
  for (const Value each : list.items()) {
    expect_fields(each, {"cel"});
    expect_fields(each["cel"], {"expression"});
    expressions.push_back(symbol(each.require("cel").require("expression")));
  }
  if (expressions.size() > kMostSelectors) list.fail("there may be at most 32 selectors");
  return intern(std::move(expressions));
}

std::vector<DeviceConfig> decode_device_config(Value list) {
  std::vector<DeviceConfig> config;
  for (const Value each : list.items()) {
    expect_fields(each, {"requests", "opaque"});
    each.require("opaque").require("driver");
    config.push_back({decode_symbols(each["requests"]), Symbol(each["opaque"].json())});
  }
  return config;
}

Interned<BindingConditions> decode_binding_conditions(Value device) {
  return intern(BindingConditions{decode_symbols(device["bindingConditions"]),
                                  decode_symbols(device["bindingFailureConditions"])});
}

Decoded decode_device_class(Value object, Decoding& context) {
  const Value spec = object["spec"];
  DeviceClass result{.name = context.name(object, false),
                     .extended_resource = symbol(spec["extendedResourceName"]),
                     .created = context.time(object["metadata"]["creationTimestamp"])};
  const bool is_known = context.attempt([&] {
    expect_fields(spec, {"selectors", "config", "extendedResourceName"});
    result.selectors = decode_device_selectors(spec["selectors"]);
    result.config = decode_device_config(spec["config"]);
  });
  if (!is_known) result.unsupported = Symbol(context.unknown.back());
  return result;
}

Decoded decode_resource_slice(Value object, Decoding& context) {
  const Value spec = object.require("spec");
  const Value pool = spec.require("pool");
  ResourceSlice slice{.name = context.name(object, false),
                      .driver = symbol(spec.require("driver")),
                      .pool = symbol(pool.require("name")),
                      .generation = pool["generation"].integer(),
                      .pool_size = pool["resourceSliceCount"].integer(1),
                      .reach = decode_reach(spec)};
  if (slice.reach.has_value() == spec["perDeviceNodeSelection"].boolean()) {
    spec.fail(
        "it needs exactly one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection");
  }
  const bool is_known = context.attempt([&] {
    expect_fields(pool, {"name", "generation", "resourceSliceCount"});
    // The last two are for reports and for the kubelet.
    expect_fields(
        spec, {"driver", "pool", "nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection",
               "devices", "sharedCounters", "partitionTypeAttribute", "skipNodeOperations"});
    slice.counter_sets = decode_counter_sets(spec["sharedCounters"], "name");
  });
  std::vector<Device> devices;
  devices.reserve(spec["devices"].size());
  for (const Value each : spec["devices"].items()) {
    devices.emplace_back(decode_device(each, !slice.reach, context)).is_unknown |= !is_known;
  }
  slice.devices = intern(std::move(devices));
  return slice;
}

Decoded decode_device_taint_rule(Value object, Decoding& context) {
  const Value spec = object.require("spec");
  const Value scope = spec["deviceSelector"];
  DeviceTaintRule rule{
      .name = context.name(object, false),
      .scope = {symbol(scope["driver"]), symbol(scope["pool"]), symbol(scope["device"])},
      .device_class = symbol(scope["deviceClassName"])};
  // The rule is kept without its unknown fields. At worst it then taints too many devices.
  const Value taint = spec.require("taint");
  context.attempt([&] { expect_taint_fields(taint); });
  rule.taint = decode_device_taint(taint, context);
  context.attempt([&] {
    rule.selectors = decode_device_selectors(scope["selectors"]);
    expect_fields(spec, {"deviceSelector", "taint"});
    expect_fields(scope, {"driver", "pool", "device", "deviceClassName", "selectors"});
  });
  return rule;
}

}  // namespace berth::kube
