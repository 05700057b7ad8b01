#pragma once

#include <span>

#include "kube/analysis/imbalance.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

// How a workload stands when its controller can do no more.
struct Update {
  // How many pods of the new version run, and how many should.
  std::int64_t updated = 0;
  std::int64_t wanted = 0;
  // How many of the old version still run.
  std::int64_t remaining = 0;
  // What holds it up. Empty if it completes.
  Symbol obstacle;
  // As in Stranded.
  bool unsupported = false;
  // Of both versions.
  PodsPerNode nodes;
  // The new version's spread constraints that do not hold, if it completes.
  std::vector<Imbalance> skews;
  std::vector<std::string> preempted;

  bool completes() const { return obstacle.empty(); }
};

// A strategy's shares as numbers of pods.
struct Pace {
  std::int64_t surge = 0;
  std::int64_t unavailable = 0;
};

Pace pace_of(const Workload& workload, std::int64_t replicas);

// Does what the workload's controller would to replace its pods by those of `next`, and leaves the
// books so. A new pod that gets a node is taken to become ready.
Update update(Simulation& simulation, const Workload& next, std::span<const PodId> pods);

}  // namespace berth::kube::what_if
