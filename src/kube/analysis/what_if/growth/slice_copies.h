#pragma once

#include <map>
#include <set>

#include "kube/cluster/cluster.h"

namespace berth::kube::what_if {

// The slices as they were when this was made, by the nodes that have devices of their own in them.
class SliceIndex {
 public:
  explicit SliceIndex(const Catalog& catalog);

  // All of each pool in which the node has such a device.
  std::vector<const ResourceSlice*> near(const Symbol& node) const;

 private:
  std::map<Name, std::vector<ResourceSlice>> pools_;
  std::map<Symbol, std::set<Name>> pools_by_node_;
};

// Gives the copies of a node the devices that only that node has. Devices that it shares with other
// nodes are not copied: they reach a copy if their node selector says so.
class SliceCopier {
 public:
  // Of a node without devices.
  SliceCopier() = default;
  SliceCopier(const SliceIndex& index, Symbol original);

  // In pools of that node's own.
  void add_slices(Cluster& cluster, const Symbol& node) const;
  // `copy` is of a pod that belongs to the original node and has these claims there. It takes the
  // same devices on its own node.
  void add_claims(Cluster& cluster, std::span<const ResourceClaim> claims, Pod& copy) const;

 private:
  Symbol pool_on(const Symbol& node, const Symbol& pool) const;

  Symbol original_;
  // They still have the names of the originals and of their pools.
  std::vector<ResourceSlice> models_;
};

}  // namespace berth::kube::what_if
