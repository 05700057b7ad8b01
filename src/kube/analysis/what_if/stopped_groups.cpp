#include "kube/analysis/what_if/stopped_groups.h"

#include <algorithm>

namespace berth::kube::what_if {

GroupLosses::GroupLosses(const Cluster& cluster) : cluster_(cluster) {
  for (const auto& [group, members] : cluster.groups()) {
    before_[group] = standing_of(cluster, group);
  }
}

void GroupLosses::lose(PodId id) {
  const Pod& pod = cluster_.pod(id);
  if (!pod.spec->group.empty()) lost_[pod.group_id()].insert(id);
}

std::vector<StoppedGroup> GroupLosses::take(std::span<const HostId> dead) {
  std::vector<StoppedGroup> stopped;
  for (const auto& [group, pods] : std::exchange(lost_, {})) {
    const GroupStanding& before = before_[group];
    if (!before.stops_without(std::ssize(pods))) continue;
    const std::int64_t missing = std::ranges::count_if(pods, [&](PodId id) {
      const std::optional<HostId> host = cluster_.host_of(id);
      return !host || std::ranges::count(dead, *host) != 0;
    });
    stopped.push_back({group_reference(cluster_.pod(*pods.begin())), before.placed,
                       std::ssize(pods), !before.stops_without(missing)});
  }
  return stopped;
}

}  // namespace berth::kube::what_if
