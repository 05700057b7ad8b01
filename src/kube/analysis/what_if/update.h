#pragma once

#include "kube/analysis/imbalance.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

// A pod that has had to make way.
struct Victim {
  std::string pod;
  // As owner_reference() gives it.
  std::string owner;
  // Whether a replacement runs elsewhere.
  bool has_moved = false;
};

// How a workload stands when its controller can do no more.
struct Update {
  // What the controller does before it has to wait for pods to become ready.
  struct Wave {
    std::int64_t started = 0;
    std::int64_t stopped = 0;
    // How many of the new version run after it.
    std::int64_t updated = 0;
  };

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
  std::vector<Victim> preempted;
  std::vector<Wave> waves;

  // Set if it gets on only because the scores happen to favour one node.
  std::string luck;

  bool completes() const { return obstacle.empty(); }
};

// A strategy's shares as numbers of pods.
struct Pace {
  std::int64_t surge = 0;
  std::int64_t unavailable = 0;
};

Pace pace_of(const Workload& workload, std::int64_t replicas);

// A workload's pods, by whether they are of the version that it is to have.
struct Members {
  std::vector<PodId> old;
  std::vector<PodId> current;
};

// Does what the workload's controller would to have the pods of `next` in place of the old ones,
// and leaves the books and `members` so. It can go on from there when other things have changed. A
// new pod that starts is taken to become ready.
Update update(Simulation& simulation, ApiServer& server, const Workload& next, Members& members);

// Gives one pod that has passed admission a node, and notes in `update` what becomes of it.
bool start_pod(Simulation& simulation, const Submission& submission, Update& update);

}  // namespace berth::kube::what_if
