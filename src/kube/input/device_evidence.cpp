#include "kube/input/device_evidence.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

namespace berth::kube {
namespace {

// Calls visit(pod, claim) for each claim that a running pod has, and that the input lacks.
template <typename Visit>
void for_each_missing_claim(const Inventory& inventory, Visit visit) {
  inventory.pods.for_each([&](PodId, const Pod& pod) {
    if (!pod.holds_room() || pod.origin != Origin::kCluster) return;
    const auto check = [&](const Symbol& claim) {
      const Name name{pod.ns, claim};
      if (!claim.empty() && inventory.catalog.find<ResourceClaim>(name) == nullptr) {
        visit(pod, name);
      }
    };
    for (const PodClaim& entry : *pod.spec->resource_claims) check(entry.claim);
    for (const PodClaim& made : *pod.made_claims) check(made.claim);
  });
}

// From 1.35 a quota counts such a resource and the devices of its class as one.
std::vector<Unchecked> quota_doubts(const Catalog& catalog) {
  std::vector<Unchecked> doubts;
  for (const auto& [name, offering] : catalog.all<DeviceClass>()) {
    if (offering.extended_resource.empty()) continue;
    const std::string by_name = "requests." + offering.extended_resource.str();
    const std::string by_class = name.name.str() + ".deviceclass.resource.k8s.io/devices";
    for (const auto& [key, quota] : catalog.all<ResourceQuota>()) {
      if (!quota.hard.contains(by_name) && !quota.hard.contains(by_class)) continue;
      const std::string reference = reference_to("ResourceQuota", key);
      doubts.push_back({Unchecked::Kind::kQuota, reference,
                        fmt::format("{} may count {} and the devices of the class {} together, and "
                                    "berth counts them apart",
                                    reference, offering.extended_resource.str(), name.name.str())});
    }
  }
  return doubts;
}

// For the resources that some pod wants, that no node lists, and that a later release would serve.
std::vector<Unchecked> unserved_resources(const Inventory& inventory) {
  std::vector<Unchecked> doubts;
  for (const auto& [name, offering] : inventory.catalog.all<DeviceClass>()) {
    if (offering.extended_resource.empty()) continue;
    const ResourceName resource(offering.extended_resource.str());
    const auto asks = [&](const PodSpec& spec) { return spec.footprint.requests[resource] != 0; };
    bool is_wanted = std::ranges::any_of(inventory.catalog.all<Workload>(), [&](const auto& each) {
      return asks(*each.second.pod.spec);
    });
    inventory.pods.for_each(
        [&](PodId, const Pod& pod) { is_wanted = is_wanted || asks(*pod.spec); });
    const auto lists = [&](const Node& node) { return node.allocatable[resource] != 0; };
    if (!is_wanted || std::ranges::any_of(inventory.nodes, lists)) continue;
    const std::string reference = reference_to("DeviceClass", name);
    doubts.push_back(
        {Unchecked::Kind::kField, reference,
         fmt::format("{} serves {} only from Kubernetes 1.36, or with the feature gate "
                     "DRAExtendedResource",
                     reference, resource.str())});
  }
  return doubts;
}

}  // namespace

void DeviceEvidence::note(const Gate& gate, std::string_view kind, const Name& name,
                          bool is_stored) {
  Sighting& sighting = sightings_[gate.name];
  if (sighting.gate == nullptr) sighting = {&gate, reference_to(kind, name)};
  sighting.is_stored |= is_stored;
}

void DeviceEvidence::take(const Object& object, bool is_stored) {
  static constexpr Gate kCounters{"DRAPartitionableDevices", &Features::partitionable_devices,
                                  "partitions of devices"};
  static constexpr Gate kShares{"DRAConsumableCapacity", &Features::shareable_devices,
                                "allowMultipleAllocations"};
  static constexpr Gate kTaints{"DRADeviceTaints", &Features::device_taints, "device taints"};
  static constexpr Gate kRules{"DRADeviceTaintRules", &Features::device_taint_rules, "taint rules"};
  static constexpr Gate kConditions{"DRADeviceBindingConditions", &Features::binding_conditions,
                                    "bindingConditions"};
  static constexpr Gate kExtended{"DRAExtendedResource", &Features::extended_resources_from_devices,
                                  ""};
  static constexpr Gate kAlternatives{"DRAPrioritizedList", &Features::device_alternatives, ""};
  static constexpr Gate kAdmin{"DRAAdminAccess", &Features::admin_access, ""};

  if (const auto* slice = std::get_if<ResourceSlice>(&object)) {
    const auto saw = [&](const Gate& gate) { note(gate, "ResourceSlice", slice->name, is_stored); };
    if (!slice->reach || !slice->counter_sets.empty()) saw(kCounters);
    for (const Device& device : *slice->devices) {
      if (device.is_shareable) saw(kShares);
      if (!device.taints.empty()) saw(kTaints);
      if (!device.binding.empty()) saw(kConditions);
    }
  } else if (const auto* rule = std::get_if<DeviceTaintRule>(&object)) {
    note(kTaints, "DeviceTaintRule", rule->name, is_stored);
    note(kRules, "DeviceTaintRule", rule->name, is_stored);
  } else if (const auto* offering = std::get_if<DeviceClass>(&object)) {
    if (!offering->extended_resource.empty()) {
      note(kExtended, "DeviceClass", offering->name, is_stored);
    }
  } else if (const auto* claim = std::get_if<ResourceClaim>(&object)) {
    const auto saw = [&](const Gate& gate) { note(gate, "ResourceClaim", claim->name, is_stored); };
    for (const DeviceRequest& request : claim->spec->requests) {
      if (request.has_alternatives()) saw(kAlternatives);
      if (request.options.front().is_admin) saw(kAdmin);
      if (!request.options.front().capacity.empty()) saw(kShares);
    }
  } else {
    return;
  }
  any_stored_ |= is_stored;
}

void DeviceEvidence::add_gates(FeatureChoice& choice) const {
  if (any_stored_) choice.gates.try_emplace("DynamicResourceAllocation", true);
  for (const auto& [name, sighting] : sightings_) {
    if (sighting.is_stored) choice.gates.try_emplace(std::string(name), true);
  }
}

Symbol DeviceEvidence::find_gap(const Inventory& inventory) const {
  constexpr std::string_view kAdvice =
      "Add `kubectl get deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates -A -o "
      "json`";
  const Catalog& catalog = inventory.catalog;
  absl::flat_hash_set<Symbol> with_claims;
  for (const auto& [name, claim] : catalog.all<ResourceClaim>()) {
    if (!claim.is_new) with_claims.insert(name.ns);
  }
  if (with_claims.empty() && catalog.all<DeviceClass>().empty() &&
      catalog.all<ResourceSlice>().empty()) {
    return Symbol(fmt::format("the input holds none of the cluster's devices. {}", kAdvice));
  }
  Symbol gap;
  for_each_missing_claim(inventory, [&](const Pod& pod, const Name&) {
    if (!gap.empty() || with_claims.contains(pod.ns)) return;
    gap = Symbol(fmt::format(
        "the pod {} uses devices, but the input holds no ResourceClaim of its namespace, so berth "
        "cannot tell which are free. {}",
        pod.full_name(), kAdvice));
  });
  return gap;
}

std::vector<Unchecked> DeviceEvidence::doubts(const Inventory& inventory) const {
  const Features& features = inventory.features;
  std::vector<Unchecked> doubts;
  if (!features.dynamic_resources) return doubts;
  doubts = features.extended_resources_from_devices ? quota_doubts(inventory.catalog)
                                                    : unserved_resources(inventory);
  for (const auto& [name, rule] : inventory.catalog.all<DeviceTaintRule>()) {
    if (!features.device_taint_rules || !rule.taint || rule.taint->effect != Effect::kNoExecute) {
      continue;
    }
    const std::string reference = reference_to("DeviceTaintRule", name);
    doubts.push_back(
        {Unchecked::Kind::kField, reference,
         reference + " evicts the pods that have its devices, and berth takes them to stay"});
  }
  for (const auto& [name, sighting] : sightings_) {
    if (sighting.gate->field.empty() || features.*sighting.gate->feature) continue;
    doubts.push_back({Unchecked::Kind::kField, sighting.object,
                      fmt::format("{}, and maybe others: the feature gate {} is off, so {} cannot "
                                  "work as written",
                                  sighting.object, name, sighting.gate->field)});
  }
  const auto& slices = inventory.catalog.all<ResourceSlice>();
  if (slices.empty()) return doubts;
  if (!inventory.device_gap.empty()) {
    // With an object, it does not fail the check of a release that needs no device.
    doubts.push_back({Unchecked::Kind::kIncompleteInput,
                      reference_to("ResourceSlice", slices.begin()->first),
                      inventory.device_gap.str()});
    return doubts;
  }
  // Two lists that were taken one after the other differ like this.
  bool is_noted = false;
  for_each_missing_claim(inventory, [&](const Pod& pod, const Name& claim) {
    if (std::exchange(is_noted, true)) return;
    doubts.push_back({Unchecked::Kind::kIncompleteInput, "",
                      fmt::format("the input lacks the ResourceClaim {} of the pod {}, so devices "
                                  "that are in use may look free",
                                  claim.str(), pod.full_name())});
  });
  return doubts;
}

}  // namespace berth::kube
