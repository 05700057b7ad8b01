#pragma once

#include "kube/scheduler/groups/gang.h"
#include "kube/scheduler/groups/slots.h"

namespace berth::kube {

// Pods without which a gang fits.
struct Clearance {
  // For as many members as it needs.
  std::vector<Placement> placements;
  // The most important first.
  std::vector<PodId> gone;
};

// What makes one choice of pods worse than another.
enum class Weighing : std::uint8_t {
  kAsPreemption,  // Broken budgets, then the highest priority, then their number.
  kByNumber,
};

// For a gang without a fault that does not fit as things are. nullopt if it would not fit even with
// all gone that may go. The books are left as they were.
//
// It clears the nodes that gain the most room for the least harm until the gang fits, and then
// spares every pod that is not in the way. A group that is evicted whole goes or stays as one.
std::optional<Clearance> find_clearance(Cluster& cluster, Engine& engine, const Gang& gang,
                                        const Departures& departures, Weighing weighing);

}  // namespace berth::kube
