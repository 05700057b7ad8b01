#pragma once

#include "kube/model/devices.h"

// What pods ask of devices, and what they have been given.

namespace berth::kube {

struct Pod;

// The API's limits on one claim.
inline constexpr std::int64_t kMostClaimDevices = 32;
inline constexpr std::size_t kMostClaimConsumers = 256;
inline constexpr std::size_t kMostRequestOptions = 8;

// One way to meet a request.
struct DeviceOption {
  // As an allocation names it: REQUEST, or REQUEST/OPTION for one of several.
  Symbol name;
  Symbol device_class;
  DeviceSelectors selectors;
  // Unset for all that match.
  std::optional<std::int64_t> count = 1;
  bool is_admin = false;
  Interned<Tolerations> tolerations;
  Portions capacity;

  BERTH_VALUE(DeviceOption, name, device_class, selectors, count, tolerations, capacity)
};

struct DeviceRequest {
  Symbol name;
  // The best first.
  std::vector<DeviceOption> options;

  // Whether it is written with firstAvailable.
  bool has_alternatives() const { return options.front().name != name; }
  BERTH_VALUE(DeviceRequest, name, options)
};

// The devices must all have the attribute, with one value or with a different one each.
struct DeviceConstraint {
  QualifiedName attribute;
  bool is_distinct = false;
  // Names of requests or options. Empty for all.
  std::vector<Symbol> requests;

  bool covers(const DeviceRequest& request, const DeviceOption& option) const;
  BERTH_VALUE(DeviceConstraint, attribute, is_distinct, requests)
};

struct DeviceClaimSpec {
  std::vector<DeviceRequest> requests;
  std::vector<DeviceConstraint> constraints;
  std::vector<DeviceConfig> config;
  // Why berth cannot evaluate it, if it cannot.
  Symbol unsupported;

  // Null if it has none of that name.
  const DeviceOption* option_named(const Symbol& name) const;
  BERTH_VALUE(DeviceClaimSpec, requests, constraints, config, unsupported)
};

struct AllocatedDevice {
  // The option's name.
  Symbol request;
  DeviceId id;
  // It leaves the device free for others.
  bool is_admin = false;
  // It is one of several that the device may have, and takes `consumed` of it.
  bool is_share = false;
  Interned<Portions> consumed;
  Interned<BindingConditions> binding;

  BERTH_VALUE(AllocatedDevice, request, id, consumed)
};

struct DeviceAllocation {
  std::vector<AllocatedDevice> devices;
  // Where the claim can be used. Empty for anywhere.
  Interned<NodeSelector> nodes;
  // The API server has it only where devices may have binding conditions.
  std::optional<Timestamp> made;

  bool operator==(const DeviceAllocation&) const = default;
};

// An entry of a claim's status.reservedFor.
struct Consumer {
  std::string name;
  std::string uid;
  bool is_pod = true;

  // By name, if either lacks a uid.
  bool is(const Pod& pod) const;
  bool operator==(const Consumer&) const = default;
};

struct ResourceClaim {
  // How far its drivers are with its devices' binding conditions.
  enum class Readiness : std::uint8_t { kReady, kWaiting, kFailed };

  Name name;
  std::string uid;
  Interned<DeviceClaimSpec> spec;
  std::optional<DeviceAllocation> allocation;
  std::vector<Consumer> consumers;
  // The pod that it was made for, if any.
  std::optional<Consumer> owner;
  // Why the API server would not create it. Empty if it would.
  Symbol refusal;
  Readiness readiness = Readiness::kReady;
  bool deleting = false;
  // It has the finalizer that a scheduler adds with an allocation.
  bool is_protected = false;
  // A scheduler has made it of its owner's extended resources.
  bool is_of_extended_resources = false;
  // It is written in a manifest, or made of a template by berth.
  bool is_new = false;

  bool is_reserved_for(const Pod& pod) const;
  bool has_no_consumer_but(const Pod& pod) const;
  // Without its allocation and its consumers.
  ResourceClaim deallocated() const;
  bool operator==(const ResourceClaim&) const = default;
};

struct ResourceClaimTemplate {
  Name name;
  Interned<DeviceClaimSpec> spec;
  // It is written in a manifest.
  bool is_new = false;

  bool operator==(const ResourceClaimTemplate&) const = default;
};

// An entry of a pod's spec.resourceClaims, which names a claim or a template. In a pod's status, it
// names the claim that was made of the template, or none if none is needed.
struct PodClaim {
  Symbol name;
  Symbol claim;
  Symbol claim_template;

  BERTH_VALUE(PodClaim, name, claim, claim_template)
};

}  // namespace berth::kube
