#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/timestamp.h"
#include "kube/model/name.h"
#include "kube/model/node.h"

// The devices that drivers publish, and the classes and taints that administrators put on them.

namespace berth::kube {

struct DeviceId {
  Symbol driver;
  Symbol pool;
  Symbol device;

  // What a pool is filed under.
  Name pool_key() const { return {driver, pool}; }
  std::string str() const { return driver.str() + "/" + pool.str() + "/" + device.str(); }

  BERTH_VALUE(DeviceId, driver, pool, device)
  auto operator<=>(const DeviceId&) const = default;
};

struct AttributeValue {
  enum class Type : std::uint8_t { kInteger, kBoolean, kText, kVersion };

  Type type = Type::kInteger;
  std::int64_t number = 0;
  Symbol text;

  std::string str() const;
  BERTH_VALUE(AttributeValue, type, number, text)
};

struct DeviceAttribute {
  // As written. One without a domain is in the driver's.
  Symbol name;
  AttributeValue value;

  BERTH_VALUE(DeviceAttribute, name, value)
};

// The name of an attribute or a capacity. A driver may leave out the domain if it is its own.
struct QualifiedName {
  QualifiedName() = default;
  QualifiedName(std::string_view its_domain, std::string_view its_id);

  bool is(const Symbol& written, const Symbol& driver) const {
    return written == full || (written == id && driver == domain);
  }

  Symbol domain;
  Symbol id;
  Symbol full;

  BERTH_VALUE(QualifiedName, full)
};

// So much of a capacity or a counter.
struct Portion {
  Symbol name;
  Quantity amount;

  BERTH_VALUE(Portion, name, amount)
};
using Portions = std::vector<Portion>;

// Null if there is none of that name.
const Quantity* find_portion(const Portions& portions, const Symbol& name);

struct DeviceCapacity {
  // How requests for a part of it are rounded.
  struct Policy {
    std::optional<Quantity> usual;
    std::vector<Quantity> choices;
    std::optional<Quantity> least;
    std::optional<Quantity> most;
    std::optional<Quantity> step;

    BERTH_VALUE(Policy, usual, choices, least, most, step)
  };

  Symbol name;
  Quantity amount;
  Interned<Policy> policy;

  // What a request for so much of it takes, or one that names no amount. nullopt if the policy
  // allows no such request.
  std::optional<Quantity> share_for(const Quantity* asked) const;
  BERTH_VALUE(DeviceCapacity, name, amount, policy)
};

// What the partitions of one piece of hardware share or, of a device, what it draws from there.
struct CounterSet {
  Symbol name;
  Portions counters;

  BERTH_VALUE(CounterSet, name, counters)
};
using CounterSets = std::vector<CounterSet>;

// The nodes from which a device can be used: one, those of a selector, or with neither, all.
struct Reach {
  Symbol node;
  Interned<NodeSelector> selector;

  bool includes(const Node& other) const {
    return node.empty() ? selector.empty() || matches(*selector, other) : node == other.name;
  }
  BERTH_VALUE(Reach, node, selector)
};

// The conditions that a driver reports on a claim while it attaches a device.
struct BindingConditions {
  // All of the first must hold before the pod is bound. Any of the second ends the wait.
  std::vector<Symbol> needed;
  std::vector<Symbol> failures;

  BERTH_VALUE(BindingConditions, needed, failures)
};

struct Device {
  Symbol name;
  std::vector<DeviceAttribute> attributes;
  Interned<std::vector<DeviceCapacity>> capacities;
  Interned<CounterSets> draws;
  // Only those that keep claims off.
  Interned<Taints> taints;
  // It counts only if the slice has no reach.
  Interned<Reach> reach;
  Interned<BindingConditions> binding;
  // Several claims may each have a part of its capacities.
  bool is_shareable = false;
  // Once allocated, it serves only the node that it was allocated for.
  bool binds_to_node = false;
  // It has a field that berth cannot evaluate, so it is never given out.
  bool is_unknown = false;

  // These give null if it has none.
  const AttributeValue* attribute(const QualifiedName& wanted, const Symbol& driver) const;
  const DeviceCapacity* capacity(const QualifiedName& wanted, const Symbol& driver) const;
  BERTH_VALUE(Device, name, attributes, capacities, draws, taints, reach)
};

struct ResourceSlice {
  Name name;
  Symbol driver;
  Symbol pool;
  std::int64_t generation = 0;
  // How many slices this generation of the pool has.
  std::int64_t pool_size = 1;
  // Unset if each device has its own.
  std::optional<Reach> reach;
  Interned<std::vector<Device>> devices;
  Interned<CounterSets> counter_sets;

  Name pool_key() const { return {driver, pool}; }
  const Reach& reach_of(const Device& device) const { return reach ? *reach : *device.reach; }
  bool operator==(const ResourceSlice&) const = default;
};

// CEL expressions that must all hold.
using DeviceSelectors = Interned<std::vector<Symbol>>;

// Parameters for a driver. They decide nothing, and are copied into an allocation.
struct DeviceConfig {
  // Empty for all.
  std::vector<Symbol> requests;
  // As JSON.
  Symbol opaque;

  BERTH_VALUE(DeviceConfig, requests, opaque)
};

struct DeviceClass {
  Name name;
  DeviceSelectors selectors;
  std::vector<DeviceConfig> config;
  Symbol extended_resource;
  std::optional<Timestamp> created;
  // Why berth cannot evaluate it, if it cannot.
  Symbol unsupported;

  bool operator==(const DeviceClass&) const = default;
};

// Every class answers to the extended resource that is this, followed by its name.
inline constexpr std::string_view kClassResourcePrefix = "deviceclass.resource.kubernetes.io/";

struct DeviceTaintRule {
  Name name;
  // Unset if it keeps no claim off any device.
  std::optional<Taint> taint;
  // A part that is empty matches any.
  DeviceId scope;
  Symbol device_class;
  DeviceSelectors selectors;

  bool operator==(const DeviceTaintRule&) const = default;
};

}  // namespace berth::kube
