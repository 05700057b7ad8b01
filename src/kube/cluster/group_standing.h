#pragma once

#include "kube/cluster/cluster.h"

namespace berth::kube {

// As in podgroup/ml/llama. Empty if the pod is in no group.
std::string group_reference(const Pod& pod);

// Whether it counts towards its group's minimum by having a node.
inline bool is_placed(const Pod& pod) { return pod.holds_room() && !pod.is_terminating(); }

// How far a group is from its minimum.
struct GroupStanding {
  // Null if its PodGroup is missing.
  const GroupRules* rules = nullptr;
  std::int64_t min_count = 0;
  // The members that have a node, and those that have done their work for a controller that still
  // has others.
  std::int64_t placed = 0;
  std::int64_t succeeded = 0;
  std::int64_t waiting = 0;

  std::int64_t lacking() const { return std::max<std::int64_t>(min_count - placed - succeeded, 0); }
  // Members hold room, and are too few to work.
  bool is_cut_off() const { return placed != 0 && lacking() != 0; }
  // It works, and would stop without so many of the members that have a node.
  bool stops_without(std::int64_t members) const {
    return min_count > 1 && lacking() == 0 && placed + succeeded - members < min_count;
  }
};
// The group must have a member.
GroupStanding standing_of(const Cluster& cluster, const Name& group);

// The members that have done their work, as GroupStanding counts them.
std::vector<PodId> succeeded_members(const Cluster& cluster, const Name& group);

// About how many pods stop working if this one is evicted. It reads only the catalog.
std::int32_t pods_stopped_with(const Catalog& catalog, const Pod& pod);
// The victims, and the other members below `priority` of those groups that are evicted whole.
std::vector<PodId> with_whole_groups(const Cluster& cluster, std::vector<PodId> victims,
                                     Priority priority);

}  // namespace berth::kube
