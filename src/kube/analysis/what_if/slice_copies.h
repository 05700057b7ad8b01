#pragma once

#include "kube/cluster/cluster.h"

namespace berth::kube::what_if {

// Gives the copies of a node the devices that only that node has. Devices that it shares with other
// nodes are not copied: they reach a copy if their node selector says so.
class SliceCopier {
 public:
  SliceCopier(Cluster& cluster, Symbol original);

  // In pools of that node's own.
  void add_slices(const Symbol& node);
  // `copy` is of a pod that belongs to the original node. It takes the same devices on its own
  // node.
  void add_claims(const Pod& pod, Pod& copy);

 private:
  Symbol pool_on(const Symbol& node, const Symbol& pool) const;

  Cluster& cluster_;
  Symbol original_;
  // They still have the names of the originals and of their pools.
  std::vector<ResourceSlice> models_;
};

}  // namespace berth::kube::what_if
