#pragma once

#include "kube/analysis/what_if/drain.h"
#include "kube/analysis/what_if/growth/blueprints.h"
#include "kube/analysis/what_if/update.h"

namespace berth::kube::what_if {

struct UpgradePlan {
  // In the order in which they are replaced.
  std::vector<HostId> hosts;
  // Of nodes. They must not both be 0.
  Pace pace;
  // With one type, or with none for a copy of each node itself.
  NodeChoice onto;
  DrainFlags flags;
};

struct Upgrade {
  struct Wave {
    std::vector<Symbol> nodes;
    // The nodes that have joined in their place.
    std::vector<Symbol> added;
    // How many pods got another node, and how many of those had been without one for a time.
    std::int64_t moved = 0;
    std::int64_t waited = 0;
    // How many have none when it ends.
    std::int64_t stranded = 0;
  };

  std::int64_t nodes = 0;
  Pace pace;
  // Empty if each node makes way for its like.
  Symbol onto;
  // Those that have begun.
  std::vector<Wave> waves;
  std::int64_t replaced = 0;
  // Of all waves. If it is blocked, its blockers also take in the nodes that it has not reached.
  Drain evictions;
  // Each pod once, with what it first waited for. The stranded ones are among them.
  std::vector<Stranded> waited;
  // The DaemonSets that ran on an old node, and get no pod onto the new one.
  std::vector<Stranded> lost_daemons;
  // The limit that has kept a new node from joining. Empty if none has.
  std::string limit;
  // The pace with the smallest surge at which it completes and no pod waits. It takes no node away
  // before its replacement is there, unless the surge is 0.
  std::optional<Pace> calm_pace;

  bool completes() const {
    return replaced == nodes && limit.empty() && evictions.succeeds() && lost_daemons.empty();
  }
};

// Replaces the nodes in waves of as many as surge and unavailable add up to. The surge joins first.
// Then all nodes of the wave are drained at once. Each is deleted when it is empty, and those that
// the surge does not stand for are replaced then.
Upgrade upgrade(Scenario& scenario, const UpgradePlan& plan, const OnResult& on_result = {});

}  // namespace berth::kube::what_if
