#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "kube/cluster/device_index.h"

namespace berth::kube {

// Numbers the nodes by their devices. Two with one number have like devices in like use, as far as
// the attributes that it has been told of go, and so get the same verdict on any claim.
class DeviceStates {
 public:
  DeviceStates(DeviceIndex& index, std::size_t width) : index_(index), of_hosts_(width) {}

  // These return whether an attribute is new to it. The numbers so far are then void.
  bool tell_apart_by(const QualifiedName& attribute);
  bool tell_apart_by(const DeviceSelector& selector);

  std::uint32_t of(HostId host) {
    std::uint32_t& state = of_hosts_[index(host)];
    if (state == kUnknown) state = find(host);
    return state;
  }

  // For a node whose devices have changed, and for a change to a pool that reaches several.
  void look_again(HostId host) { of_hosts_[index(host)] = kUnknown; }
  void look_again();
  // Voids the numbers so far.
  void reset();
  // How much it has remembered.
  std::size_t size() const { return numbers_.size() + hardware_.size(); }

 private:
  static constexpr std::uint32_t kUnknown = 0;

  // Any part of a node's devices, flattened.
  struct Key {
    std::vector<std::int64_t> numbers;
    std::vector<Quantity> amounts;
    std::vector<Symbol> words;
    std::vector<Interned<Taints>> taints;
    std::vector<Interned<std::vector<DeviceCapacity>>> capacities;

    BERTH_VALUE(Key, numbers, amounts, words, taints, capacities)
  };

  std::uint32_t find(HostId host);
  std::uint32_t use_of(const DevicePool& pool, const DeviceShelf& shelf);
  std::uint32_t hardware_of(const DeviceShelf& shelf);
  // Empties the key.
  std::uint32_t number(Key& key);

  DeviceIndex& index_;
  // The attributes that tell devices apart, each with and without its domain.
  absl::flat_hash_set<Symbol> attributes_;
  bool minds_all_attributes_ = false;
  absl::flat_hash_map<Key, std::uint32_t> numbers_;
  // By a shelf's serial. The second has only the shelves that reach several nodes.
  absl::flat_hash_map<std::uint64_t, std::uint32_t> hardware_;
  absl::flat_hash_map<std::uint64_t, std::uint32_t> wide_uses_;
  std::vector<std::uint32_t> of_hosts_;
  Key node_key_;
  Key shelf_key_;
};

}  // namespace berth::kube
