#include "kube/cluster/group_standing.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace berth::kube {

std::string group_reference(const Pod& pod) {
  return pod.spec->group.empty() ? "" : reference_to("PodGroup", {pod.ns, pod.spec->group->name});
}

// An earlier run of the same job may have left pods in the group.
std::vector<PodId> succeeded_members(const Cluster& cluster, const Name& group) {
  const std::span<const PodId> members = cluster.members_of(group);
  std::vector<PodId> done;
  std::ranges::copy_if(members, std::back_inserter(done),
                       [&](PodId id) { return cluster.pod(id).phase == Phase::kSucceeded; });
  if (done.empty()) return done;
  absl::flat_hash_set<std::pair<Symbol, Symbol>> at_work;
  for (const PodId id : members) {
    const Pod& pod = cluster.pod(id);
    if (pod.is_finished() || pod.controller.empty()) continue;
    at_work.emplace(pod.controller->kind, pod.controller->name);
  }
  std::erase_if(done, [&](PodId id) {
    const Controller& controller = *cluster.pod(id).controller;
    return !at_work.contains({controller.kind, controller.name});
  });
  return done;
}

GroupStanding standing_of(const Cluster& cluster, const Name& group) {
  const std::span<const PodId> members = cluster.members_of(group);
  GroupStanding standing{.rules = cluster.catalog().rules_of(cluster.pod(members.back())),
                         .succeeded = std::ssize(succeeded_members(cluster, group))};
  std::int64_t all = standing.succeeded;
  for (const PodId id : members) {
    const Pod& pod = cluster.pod(id);
    standing.placed += is_placed(pod) ? 1 : 0;
    standing.waiting += pod.is_waiting() ? 1 : 0;
    // One that has failed only in these books is missed by the others.
    const bool is_over = pod.phase == Phase::kSucceeded || pod.is_terminating() ||
                         (pod.phase == Phase::kFailed && pod.origin == Origin::kCluster);
    all += is_over ? 0 : 1;
  }
  if (standing.rules != nullptr) standing.min_count = standing.rules->min_count.value_or(all);
  return standing;
}

std::int32_t pods_stopped_with(const Catalog& catalog, const Pod& pod) {
  // So that a node's sum fits its type.
  constexpr std::int64_t kMost = 100'000;
  const GroupRules* rules = pod.is_terminating() ? nullptr : catalog.rules_of(pod);
  if (rules == nullptr) return 1;
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(rules->min_count.value_or(2), 1, kMost));
}

std::vector<PodId> with_whole_groups(const Cluster& cluster, std::vector<PodId> victims,
                                     Priority priority) {
  absl::flat_hash_set<Name> seen;
  absl::flat_hash_set<PodId> named;
  for (std::size_t i = 0, own = victims.size(); i < own; ++i) {
    const Pod& victim = cluster.pod(victims[i]);
    const GroupRules* rules =
        victim.is_terminating() ? nullptr : cluster.catalog().rules_of(victim);
    if (rules == nullptr || !rules->goes_whole || !seen.insert(victim.group_id()).second) continue;
    if (named.empty()) named.insert(victims.begin(), victims.end());
    for (const PodId id : cluster.members_of(victim.group_id())) {
      const Pod& member = cluster.pod(id);
      if (is_placed(member) && member.priority < priority && named.insert(id).second) {
        victims.push_back(id);
      }
    }
  }
  return victims;
}

}  // namespace berth::kube
