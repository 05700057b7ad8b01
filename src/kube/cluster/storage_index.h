#pragma once

#include <absl/container/node_hash_map.h>

#include "kube/cluster/capacity_index.h"
#include "kube/cluster/volume_stock.h"

namespace berth::kube {

// Which volumes each node could be given, or have made. Each part is built when first asked for.
class StorageIndex {
 public:
  // A rule's points for the storage that some claims would get on each host.
  struct Points {
    std::vector<double> by_host;
    // A host leaves this when its storage changes.
    HostSet known;
  };

  StorageIndex(const Cluster& cluster, NodeIndex& nodes, SetPool& sets)
      : cluster_(cluster), nodes_(nodes), sets_(sets) {}

  // Call it first if a CSIStorageCapacity is among the changes, as the index points to them.
  void forget_capacities();
  // The node index must have followed it already.
  void follow(const Change& change);
  // Whether it holds too many places that may be of no more use.
  bool is_overgrown() const;

  VolumeStock& stock();
  const CapacityIndex& capacities(const Symbol& storage_class);
  // For the rule to fill in. Valid until the next call.
  Points& points_for(const void* rule, std::vector<ClaimSpec> claims);

 private:
  Places& places();
  void forget_points(std::span<const HostId> hosts);

  const Cluster& cluster_;
  NodeIndex& nodes_;
  SetPool& sets_;
  std::optional<Places> places_;
  std::optional<VolumeStock> stock_;
  absl::node_hash_map<Symbol, CapacityIndex> capacities_;
  absl::flat_hash_map<std::pair<const void*, std::vector<ClaimSpec>>, Points> points_;
};

}  // namespace berth::kube
