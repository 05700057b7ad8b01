#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "kube/cluster/cluster.h"
#include "kube/devices/selection.h"

namespace berth::kube {

// So much of one of a pool's counters.
struct CounterDraw {
  // Its position in DevicePool::counters.
  std::uint32_t counter = 0;
  Quantity amount;
};

// A device as the books have it.
struct DeviceUnit {
  const Device* device = nullptr;
  // Its own, and those of rules. Empty where the release has no device taints.
  Interned<Taints> taints;
  std::vector<CounterDraw> draws;
  // A claim holds all of it.
  bool is_taken = false;
  // Claims hold shares of it.
  bool has_shares = false;
  // What those shares add up to.
  Portions consumed;

  bool is_free() const { return !is_taken && !has_shares; }
};

// A slice, with the state of each of its devices.
struct DeviceShelf {
  ResourceSlice slice;
  // No other shelf of this index has ever had this number.
  std::uint64_t serial = 0;
  // One for each of its devices.
  std::vector<DeviceUnit> units;
  // Why its pool cannot be used, if it draws on counters that the pool lacks.
  std::string flaw;
  // Whether any device has binding conditions.
  bool binds_late = false;

  DeviceId id_of(const DeviceUnit& unit) const {
    return {slice.driver, slice.pool, unit.device->name};
  }
};

struct DevicePool {
  struct Counter {
    Symbol set;
    Symbol name;
    std::int64_t generation = 0;
    Quantity total;
    // What the devices that are in use leave of it.
    Quantity left;
  };

  // The driver, and the pool's name.
  Name key;
  // Of all generations, in order of name.
  std::vector<DeviceShelf> shelves;
  std::vector<Counter> counters;
  // Whether any counter is below 0.
  bool is_overdrawn = false;
};

// A pool, as far as it reaches one node.
struct PoolOffer {
  const DevicePool* pool = nullptr;
  // The newest of those that reach the node. A device with a reach of its own still may not.
  absl::InlinedVector<const DeviceShelf*, 1> shelves;
  // Its driver has not published as many slices as it has announced.
  bool is_incomplete = false;
  // As in "duplicate device name gpu-0". Empty if it is valid.
  std::string flaw;
};

// The devices that each node can reach, and which of them are in use. Built when first asked for.
class DeviceIndex {
 public:
  // What has changed since it was last asked.
  struct News {
    // Any answer may have changed, as when a class or a taint rule has.
    bool is_sweeping = false;
    std::vector<HostId> hosts;
    // A pool that reaches more than one node has changed, or its use has.
    bool touches_wide_pools = false;
  };

  explicit DeviceIndex(const Cluster& cluster) : cluster_(cluster) {}

  void follow(const Change& change);
  News take_news();

  // In the order in which they are tried.
  std::span<const PoolOffer> offers_to(HostId host);
  // Null if no slice belongs to it.
  const DevicePool* pool(const Name& key);
  // Compiled, and kept as long as the index is not overgrown.
  DeviceSelector& selector(const Symbol& expression);
  // The nodes that leave an extended resource to devices.
  const HostSet& leaving_to_devices(const ResourceName& resource);
  bool is_overgrown() const;

 private:
  void file(const Name& slice);
  void settle();
  void stock(const Name& key);
  DeviceShelf shelve(const Name& slice);
  void count_use(DevicePool& pool) const;
  Interned<Taints> taints_of(const ResourceSlice& slice, const Device& device);
  void touch(const DevicePool& pool, bool has_moved);
  void note(HostId host);
  std::vector<PoolOffer> gather(const Node& node);

  const Cluster& cluster_;
  bool is_built_ = false;
  absl::node_hash_map<Name, DevicePool> pools_;
  // The pool of each slice, and the other way round.
  absl::flat_hash_map<Name, Name> pool_of_;
  absl::flat_hash_map<Name, absl::flat_hash_set<Name>> slices_in_;
  // The pools with a slice for just this node, and those with one for several.
  absl::flat_hash_map<Symbol, std::vector<Name>> local_pools_;
  absl::flat_hash_set<Name> wide_pools_;
  // The pools whose slices have changed, and those of which only the use has.
  absl::flat_hash_set<Name> unstocked_;
  absl::flat_hash_set<Name> uncounted_;
  std::uint64_t shelved_ = 0;
  std::vector<std::optional<std::vector<PoolOffer>>> offers_;
  bool has_offers_ = false;
  absl::node_hash_map<Symbol, DeviceSelector> selectors_;
  absl::node_hash_map<ResourceName, HostSet> leaving_;
  News news_;
};

}  // namespace berth::kube
