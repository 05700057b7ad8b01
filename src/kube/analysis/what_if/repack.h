#pragma once

#include <span>

#include "kube/analysis/device_books.h"
#include "kube/analysis/what_if/eviction.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

struct Repack {
  // A node that is not emptied.
  struct Kept {
    Symbol node;
    // The pod that keeps it, if it is down to one.
    std::string pod;
    Symbol reason;
  };

  // In the order in which they are emptied.
  std::vector<Symbol> emptied;
  // With all of those nodes cordoned and the pods evicted one at a time in this order, each goes
  // where the scheduler puts it, and none is preempted.
  std::vector<Relocation> moves;
  // What the emptied nodes can allocate in all.
  Amounts freed;
  DeviceCounts freed_devices;
  // How many nodes the cluster has without them.
  std::int64_t remaining = 0;
  // Of the hosts that were asked about, in order of name.
  std::vector<Kept> kept;
  Backlog backlog;
};

// Empties as many of the hosts as a greedy search finds, the least used first.
Repack repack(Scenario& scenario, std::span<const HostId> hosts, bool delete_emptydir_data = false,
              const OnResult& on_result = {});
// The same, as the books are.
Repack repack(Simulation& simulation, std::span<const HostId> hosts, bool delete_emptydir_data,
              const OnResult& on_result);

}  // namespace berth::kube::what_if
