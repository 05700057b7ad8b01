#pragma once

#include <set>
#include <span>

#include "kube/analysis/what_if/eviction.h"
#include "kube/analysis/what_if/simulation.h"
#include "kube/analysis/what_if/stopped_groups.h"

namespace berth::kube::what_if {

// The message of a move that ends on a cordoned node.
inline const Symbol kToleratesCordon{"it tolerates the cordon"};

struct Drain {
  std::vector<Symbol> nodes;
  // In the order decided, then the stranded.
  std::vector<Relocation> moves;
  std::vector<Blocker> blockers;
  // The pods without a controller that --force ends.
  std::vector<std::string> deleted;
  // The Jobs that an eviction fails. The pod is among the stranded.
  std::set<std::string> failed_jobs;
  std::vector<StoppedGroup> stopped_groups;
  // See EvictionPolicy::disagreement().
  std::set<std::string> disagreements;
  std::vector<Unchecked> unchecked;
  // How many DaemonSet and static pods stay.
  std::int64_t staying = 0;
  Backlog backlog;

  std::int64_t stranded() const;
  bool succeeds() const { return blockers.empty() && stranded() == 0; }
};

// Like `kubectl drain`, cordons all of the nodes and then empties one after another. A wave evicts
// as many of a node's pods as their budgets allow, and the next comes when their replacements are
// up. A pod that is blocked stays, and the others go all the same.
Drain drain(Scenario& scenario, std::span<const HostId> hosts, DrainFlags flags = {},
            const OnResult& on_result = {});

}  // namespace berth::kube::what_if
