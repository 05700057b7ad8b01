// Slices and device claims, in version v1 of their API.

#include "document/value.h"
#include "kube/model/encoding.h"

namespace berth::kube {
namespace {

void write_portions(Writer& writer, std::string_view key, const Portions& portions) {
  if (portions.empty()) return;
  writer.key(key).object([&] {
    for (const Portion& each : portions) writer.field(each.name.str(), each.amount.str());
  });
}

void write_quantity(Writer& writer, std::string_view key, const std::optional<Quantity>& amount) {
  if (amount) writer.field(key, amount->str());
}

void write_reach(Writer& writer, const Reach& reach) {
  write_text(writer, "nodeName", reach.node);
  if (!reach.selector.empty()) write_node_selector(writer, "nodeSelector", *reach.selector);
  write_flag(writer, "allNodes", reach == Reach());
}

void write_binding(Writer& writer, const BindingConditions& binding) {
  write_texts(writer, "bindingConditions", binding.needed);
  write_texts(writer, "bindingFailureConditions", binding.failures);
}

void write_counter_sets(Writer& writer, std::string_view key, std::string_view name_field,
                        const CounterSets& sets) {
  write_objects(writer, key, sets, [&](const CounterSet& set) {
    writer.field(name_field, set.name.str()).key("counters").object([&] {
      for (const Portion& each : set.counters) {
        writer.key(each.name.str()).object([&] { write_quantity(writer, "value", each.amount); });
      }
    });
  });
}

void write_attribute(Writer& writer, const AttributeValue& value) {
  switch (value.type) {
    case AttributeValue::Type::kInteger: writer.field("int", value.number); break;
    case AttributeValue::Type::kBoolean: writer.field("bool", value.number != 0); break;
    case AttributeValue::Type::kText: writer.field("string", value.text.str()); break;
    case AttributeValue::Type::kVersion: writer.field("version", value.text.str()); break;
  }
}

void write_device_capacity(Writer& writer, const DeviceCapacity& capacity) {
  write_quantity(writer, "value", capacity.amount);
  if (capacity.policy.empty()) return;
  const DeviceCapacity::Policy& policy = *capacity.policy;
  writer.key("requestPolicy").object([&] {
    write_quantity(writer, "default", policy.usual);
    writer.array("validValues", policy.choices,
                 [&](const Quantity& each) { writer.value(each.str()); });
    if (!policy.least) return;
    writer.key("validRange").object([&] {
      write_quantity(writer, "min", policy.least);
      write_quantity(writer, "max", policy.most);
      write_quantity(writer, "step", policy.step);
    });
  });
}

void write_device(Writer& writer, const Device& device) {
  writer.field("name", device.name.str()).key("attributes").object([&] {
    for (const DeviceAttribute& each : device.attributes) {
      writer.key(each.name.str()).object([&] { write_attribute(writer, each.value); });
    }
  });
  writer.key("capacity").object([&] {
    for (const DeviceCapacity& each : *device.capacities) {
      writer.key(each.name.str()).object([&] { write_device_capacity(writer, each); });
    }
  });
  write_counter_sets(writer, "consumesCounters", "counterSet", *device.draws);
  write_taints(writer, *device.taints);
  write_binding(writer, *device.binding);
  write_flag(writer, "allowMultipleAllocations", device.is_shareable);
  write_flag(writer, "bindsToNode", device.binds_to_node);
  // Any field that no release has keeps it from being given out again.
  write_flag(writer, "unknownToBerth", device.is_unknown);
}

void write_device_option(Writer& writer, const DeviceOption& option) {
  writer.field("deviceClassName", option.device_class.str());
  write_objects(writer, "selectors", *option.selectors, [&](const Symbol& expression) {
    writer.key("cel").object([&] { writer.field("expression", expression.str()); });
  });
  writer.field("allocationMode", option.count ? "ExactCount" : "All");
  if (option.count) writer.field("count", *option.count);
  write_flag(writer, "adminAccess", option.is_admin);
  write_tolerations(writer, *option.tolerations);
  if (option.capacity.empty()) return;
  writer.key("capacity").object([&] { write_portions(writer, "requests", option.capacity); });
}

void write_device_request(Writer& writer, const DeviceRequest& request) {
  writer.field("name", request.name.str());
  if (!request.has_alternatives()) {
    writer.key("exactly").object([&] { write_device_option(writer, request.options.front()); });
    return;
  }
  write_objects(writer, "firstAvailable", request.options, [&](const DeviceOption& option) {
    writer.field("name", option.name.str().substr(request.name.str().size() + 1));
    write_device_option(writer, option);
  });
}

// A driver's parameters may be secret, and decide nothing.
void write_device_config(Writer& writer, const DeviceConfig& config) {
  write_texts(writer, "requests", config.requests);
  JsonParser parser;
  const Value driver = parser.parse(config.opaque.str())["driver"];
  writer.key("opaque").object([&] { writer.field("driver", driver); });
}

void write_device_claim_spec(Writer& writer, const DeviceClaimSpec& spec) {
  writer.key("spec").begin_object().key("devices").object([&] {
    write_objects(writer, "requests", spec.requests,
                  [&](const DeviceRequest& each) { write_device_request(writer, each); });
    write_objects(writer, "constraints", spec.constraints, [&](const DeviceConstraint& each) {
      write_text(writer, each.is_distinct ? "distinctAttribute" : "matchAttribute",
                 each.attribute.full);
      write_texts(writer, "requests", each.requests);
    });
    write_objects(writer, "config", spec.config,
                  [&](const DeviceConfig& each) { write_device_config(writer, each); });
    write_flag(writer, "unknownToBerth", !spec.unsupported.empty());
  });
  writer.end_object();
}

void write_device_id(Writer& writer, const DeviceId& id) {
  writer.field("driver", id.driver.str()).field("pool", id.pool.str());
  writer.field("device", id.device.str());
}

void write_allocation(Writer& writer, const DeviceAllocation& allocation) {
  writer.key("devices").object([&] {
    write_objects(writer, "results", allocation.devices, [&](const AllocatedDevice& each) {
      writer.field("request", each.request.str());
      write_device_id(writer, each.id);
      write_flag(writer, "adminAccess", each.is_admin);
      if (each.is_share) writer.field("shareID", "unknown");
      write_portions(writer, "consumedCapacity", *each.consumed);
    });
  });
  if (!allocation.nodes.empty()) write_node_selector(writer, "nodeSelector", *allocation.nodes);
}

void write_device_claim_metadata(Writer& writer, const ResourceClaim& claim) {
  if (claim.refusal.empty()) {
    write_identity(writer, claim.name, claim.uid);
  } else {
    write_name(writer, claim.name);
  }
  write_deletion(writer, claim.deleting);
  if (const std::optional<Consumer>& owner = claim.owner) {
    write_controller(writer, {Symbol(owner->is_pod ? "Pod" : "Unknown"), Symbol(owner->name),
                              Symbol(owner->uid)});
  }
  if (claim.is_protected) {
    writer.array("finalizers", std::array{"resource.kubernetes.io/delete-protection"});
  }
  if (!claim.is_of_extended_resources) return;
  writer.key("annotations").object([&] {
    writer.field("resource.kubernetes.io/extended-resource-claim", "true");
  });
}

}  // namespace

// Only of a copy for a new node, whose devices all have the slice's reach.
void encode(Writer& writer, const ResourceSlice& slice) {
  writer.key("metadata").object([&] { write_identity(writer, slice.name); });
  writer.key("spec").object([&] {
    writer.field("driver", slice.driver.str()).key("pool").object([&] {
      writer.field("name", slice.pool.str()).field("generation", slice.generation);
      writer.field("resourceSliceCount", slice.pool_size);
    });
    write_reach(writer, *slice.reach);
    write_counter_sets(writer, "sharedCounters", "name", *slice.counter_sets);
    write_objects(writer, "devices", *slice.devices,
                  [&](const Device& device) { write_device(writer, device); });
  });
}

// Devices that have binding conditions are taken to have met them, as in every answer from files.
void encode(Writer& writer, const ResourceClaim& claim) {
  writer.key("metadata").object([&] { write_device_claim_metadata(writer, claim); });
  write_device_claim_spec(writer, *claim.spec);
  writer.key("status").object([&] {
    if (claim.allocation) {
      writer.key("allocation").object([&] { write_allocation(writer, *claim.allocation); });
    }
    write_objects(writer, "reservedFor", claim.consumers, [&](const Consumer& each) {
      writer.field("resource", each.is_pod ? "pods" : "unknown");
      writer.field("name", each.name).field("uid", each.uid);
    });
  });
}

void encode(Writer& writer, const ResourceClaimTemplate& claim_template) {
  writer.key("metadata").object([&] { write_identity(writer, claim_template.name); });
  writer.key("spec").object([&] { write_device_claim_spec(writer, *claim_template.spec); });
}

}  // namespace berth::kube
