#pragma once

#include <optional>
#include <vector>

#include "kube/model/name.h"
#include "kube/model/node.h"

// Where further nodes can come from.

namespace berth::kube {

inline const Symbol kInstanceTypeLabel{"node.kubernetes.io/instance-type"};
inline const Symbol kNodePoolLabel{"karpenter.sh/nodepool"};

// A kind of node that can be bought.
struct NodeType {
  // What a node counts for if its type states no price.
  static constexpr double kUsualPrice = 1;

  Symbol name;
  std::optional<double> price;
  // The node that it is a copy of, if any.
  Symbol like;
  // Of a copy, only what differs from that node.
  Labels labels;
  Taints taints;
  Amounts allocatable;
  // Empty for any of the cluster's.
  std::vector<Symbol> zones;
  std::optional<std::int64_t> most;
};

// Karpenter's: which nodes it may start, and what it gives them.
struct NodePool {
  Name name;
  Labels labels;
  Taints taints;
  Selector requirements;
  // For the capacity of all of its nodes. `nodes` is their number.
  ResourceList limits;
  // It is being deleted, or says that it is not ready.
  bool is_closed = false;

  bool operator==(const NodePool&) const = default;
};

}  // namespace berth::kube
