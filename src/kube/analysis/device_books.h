#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/cluster/device_index.h"

// The devices that nodes have, and who holds them.

namespace berth::kube {

// Devices that an operator counts as one sort.
struct DeviceModel {
  Symbol driver;
  // Its product and its partition's profile, as far as the usual attributes tell. It may be empty.
  std::string name;

  // The name or, without one, the driver.
  const std::string& str() const { return name.empty() ? driver.str() : name; }
  auto operator<=>(const DeviceModel&) const = default;
};
DeviceModel model_of(const Symbol& driver, const Device& device);

struct DeviceEntry {
  enum class State : std::uint8_t {
    kFree,
    kTaken,
    kShared,      // Claims hold shares of it, and more may fit.
    kOverlapped,  // It is a partition of hardware of which too much is in use.
    kTainted,
    kUnusable,  // Its pool is not sound, or it needs a feature that is off.
  };

  DeviceId id;
  DeviceModel model;
  State state = State::kFree;
  // Empty if it serves more than one.
  Symbol node;
  Interned<Taints> taints;
  // In order of name.
  std::vector<Name> claims;
  // What is left of its capacities, if claims hold shares of it.
  Portions left;

  bool is_used() const { return state == State::kTaken || state == State::kShared; }
};
std::string_view to_string(DeviceEntry::State state);

// The devices that any of the nodes can reach, each once.
std::vector<DeviceEntry> list_devices(const Cluster& cluster, DeviceIndex& index,
                                      std::span<const HostId> hosts);

struct DeviceCount {
  std::int64_t total = 0;
  std::int64_t used = 0;
  std::int64_t free = 0;

  // No claim holds them, and yet an ordinary claim cannot have them.
  std::int64_t unavailable() const { return total - used - free; }
  void add(const DeviceEntry& entry);
};
using DeviceCounts = std::map<DeviceModel, DeviceCount>;
DeviceCounts count_by_model(std::span<const DeviceEntry> entries);
// Of the devices that serve one of these nodes and no other node.
DeviceCounts count_own_devices(const Cluster& cluster, DeviceIndex& index,
                               std::span<const HostId> hosts);
// "8 NVIDIA H100, 2 NVIDIA L4". Empty if there are none.
std::string describe(const DeviceCounts& counts, std::int64_t DeviceCount::* which);

// The claims that hold the device, in order of name.
std::vector<Name> claims_on(const Cluster& cluster, const DeviceId& id);
// The pods that the claim is reserved for, as in ml/train-0.
std::vector<std::string> users_of(const ResourceClaim& claim);
// How many devices the pod's claims have.
std::int64_t devices_held_by(const Cluster& cluster, const Pod& pod);

// How many devices of each model a workload holds, or a claim that no pod uses.
struct DeviceHolder {
  // As in deployment/ml/serve or resourceclaim/ml/spare.
  std::string reference;
  DeviceCounts devices;
};
// The one with the most devices first. A device that several share counts for each.
std::vector<DeviceHolder> holders_of(const Cluster& cluster, std::span<const DeviceEntry> entries);

}  // namespace berth::kube
