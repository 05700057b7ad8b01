#pragma once

#include "kube/scheduler/groups/gang_decision.h"

namespace berth::kube {

// What has become of a group.
struct GroupFate {
  // As in podgroup/ml/llama.
  std::string reference;
  Status status = Status::kScheduled;
  // Unset if its PodGroup is missing.
  std::optional<std::int64_t> min_count;
  // How many members have a node.
  std::int64_t placed = 0;
  std::optional<Labels::Label> domain;
  // Why it does not start. Empty if it does.
  std::string message;
};

// Of the groups that the outcomes' pods are in, in that order. The books must be as the outcomes
// have left them.
std::vector<GroupFate> fates_of_groups(const Cluster& cluster, std::span<const Outcome> outcomes);

// The same with its reasons.
struct GroupAccount {
  struct Domain {
    // Its value, behind those of the wider levels.
    std::string name;
    std::int64_t fitting = 0;
  };

  GroupFate fate;
  // How many members wait, and how many of those fit together without preemption.
  std::int64_t waiting = 0;
  std::int64_t fitting = 0;
  // The level that it asks for, and for each domain how many fit there, the most first.
  Symbol level;
  std::vector<Domain> domains;
  // Why no more fit, in a sentence. It may be empty.
  std::string shortage;
};

// For a group none of whose members waits.
GroupAccount account_for_group(const Cluster& cluster, const Name& group);
// These leave the books as they were. The first is for a member that goes to the host by itself.
GroupAccount account_for_member(Cluster& cluster, PodId id, HostId host);
GroupAccount account_for_gated_group(Cluster& cluster, Engine& engine, const Name& group);
GroupAccount account_for_group(Cluster& cluster, Engine& engine, const Gang& gang,
                               const GangDecision& decision);

// "77 GPUs are free, but only 7 whole nodes." Empty unless one resource keeps the waiting pods from
// all having a node. The engine must be able to decide each of them.
std::string shortage_for(Engine& engine, std::span<const PodId> pods, std::int64_t need);

}  // namespace berth::kube
