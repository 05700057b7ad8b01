#pragma once

#include "kube/cluster/view.h"

// How evenly the pods of a spread constraint lie.

namespace berth::kube {

PodIndex::Counting counting_for(const PodQuery& query);
// The nodes that take part in one of the pod's constraints.
const Scope& scope_of(const Pod& pod, View& view, const SpreadConstraints& all,
                      const SpreadConstraint& one);

// How a hard spread constraint stands: a node is turned down if its domain has more than `most`.
struct Skew {
  const Topology& domains;
  const Scope& scope;
  const GroupCounts& counts;
  // 0 if there are fewer domains than minDomains.
  std::int64_t least;
  std::int64_t most;
};
Skew skew_of(const Pod& pod, View& view, const SpreadConstraints& constraints, std::size_t which,
             const Interned<PodQuery>& query);

}  // namespace berth::kube
