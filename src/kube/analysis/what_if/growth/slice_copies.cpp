#include "kube/analysis/what_if/growth/slice_copies.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <map>

#include "base/intern.h"
#include "kube/rules/device_shortage.h"

namespace berth::kube::what_if {
namespace {

// A claim that selects one piece of hardware by such an attribute cannot be met by another.
bool identifies_hardware(const DeviceAttribute& attribute, const Symbol& node) {
  const std::string name = absl::AsciiStrToLower(attribute.name.str());
  return attribute.value.type == AttributeValue::Type::kText &&
         (attribute.value.text == node || absl::StrContains(name, "uuid") ||
          absl::StrContains(name, "serial"));
}

Device as_new(Device device, const Symbol& node) {
  device.reach = {};
  device.taints =
      edited(device.taints, [](Taints& taints) { std::erase_if(taints, marks_a_broken_device); });
  for (DeviceAttribute& attribute : device.attributes) {
    if (identifies_hardware(attribute, node)) {
      attribute.value.text = Symbol(attribute.value.text.str() + "-new");
    }
  }
  return device;
}

std::vector<Device> own_devices(const ResourceSlice& slice, const Symbol& node) {
  std::vector<Device> devices;
  for (const Device& device : *slice.devices) {
    if (slice.reach_of(device).node == node) devices.push_back(as_new(device, node));
  }
  return devices;
}

}  // namespace

SliceIndex::SliceIndex(const Catalog& catalog) {
  for (const auto& [name, slice] : catalog.all<ResourceSlice>()) {
    pools_[slice.pool_key()].push_back(slice);
    for (const Device& device : *slice.devices) {
      const Symbol& node = slice.reach_of(device).node;
      if (!node.empty()) pools_by_node_[node].insert(slice.pool_key());
    }
  }
}

std::vector<const ResourceSlice*> SliceIndex::near(const Symbol& node) const {
  std::vector<const ResourceSlice*> slices;
  const auto found = pools_by_node_.find(node);
  if (found == pools_by_node_.end()) return slices;
  for (const Name& pool : found->second) {
    for (const ResourceSlice& slice : pools_.at(pool)) slices.push_back(&slice);
  }
  return slices;
}

SliceCopier::SliceCopier(const SliceIndex& index, Symbol original)
    : original_(std::move(original)) {
  const std::vector<const ResourceSlice*> slices = index.near(original_);
  // The newest generation of each pool in which the node has devices.
  std::map<Name, std::int64_t> generations;
  for (const ResourceSlice* slice : slices) {
    if (own_devices(*slice, original_).empty()) continue;
    std::int64_t& newest =
        generations.try_emplace(slice->pool_key(), slice->generation).first->second;
    newest = std::max(newest, slice->generation);
  }
  for (const ResourceSlice* slice : slices) {
    if (generations.at(slice->pool_key()) != slice->generation) continue;
    std::vector<Device> devices = own_devices(*slice, original_);
    // Since 1.35 a pool has its counters in slices without devices.
    if (devices.empty() && !slice->devices->empty()) continue;
    models_.emplace_back(*slice).devices = intern(std::move(devices));
  }
  for (ResourceSlice& model : models_) {
    model.pool_size = std::ranges::count(models_, model.pool_key(), &ResourceSlice::pool_key);
  }
}

Symbol SliceCopier::pool_on(const Symbol& node, const Symbol& pool) const {
  return pool == original_ ? node : Symbol(node.str() + "/" + pool.str());
}

void SliceCopier::add_slices(Cluster& cluster, const Symbol& node) const {
  for (ResourceSlice slice : models_) {
    slice.name.name = Symbol(node.str() + "/" + slice.name.name.str());
    slice.pool = pool_on(node, slice.pool);
    slice.reach = Reach{node};
    cluster.put(Object(std::move(slice)));
  }
}

void SliceCopier::add_claims(Cluster& cluster, std::span<const ResourceClaim> claims,
                             Pod& copy) const {
  const auto name_of_copy = [&](const Symbol& name) {
    return Symbol(name.str() + "-" + copy.node.str());
  };
  for (ResourceClaim claim : claims) {
    claim.name.name = name_of_copy(claim.name.name);
    claim.uid.clear();
    claim.owner = Consumer{copy.name, copy.uid};
    claim.consumers = {*claim.owner};
    std::erase_if(claim.allocation->devices, [&](const AllocatedDevice& device) {
      return std::ranges::count(models_, device.id.pool_key(), &ResourceSlice::pool_key) == 0;
    });
    for (AllocatedDevice& device : claim.allocation->devices) {
      device.id.pool = pool_on(copy.node, device.id.pool);
    }
    cluster.put(Object(std::move(claim)));
  }
  copy.made_claims = edited(copy.made_claims, [&](std::vector<PodClaim>& made) {
    for (PodClaim& entry : made) {
      if (!entry.claim.empty()) entry.claim = name_of_copy(entry.claim);
    }
  });
}

}  // namespace berth::kube::what_if
