#pragma once

#include <set>

#include "kube/cluster/group_standing.h"

namespace berth::kube::what_if {

// A running group that falls below its minimum. Its other members keep their nodes, and are idle.
struct StoppedGroup {
  // As in podgroup/ml/llama.
  std::string reference;
  // How many members it had on nodes, and how many of those it loses.
  std::int64_t pods = 0;
  std::int64_t lost = 0;
  // Whether enough replacements get a node.
  bool restarts = false;
};

// Notes which groups the pods that leave their nodes are missed by.
class GroupLosses {
 public:
  // Of the books as they are before any pod leaves.
  explicit GroupLosses(const Cluster& cluster);

  void lose(PodId id);
  // Those of the losses since the last call. A pod on one of the `dead` hosts does not count as
  // back.
  std::vector<StoppedGroup> take(std::span<const HostId> dead = {});

 private:
  const Cluster& cluster_;
  std::map<Name, GroupStanding> before_;
  std::map<Name, std::set<PodId>> lost_;
};

}  // namespace berth::kube::what_if
