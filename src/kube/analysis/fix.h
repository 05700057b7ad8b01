#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/rules/cure.h"
#include "kube/scheduler/engine.h"

namespace berth::kube {

struct Move {
  PodId pod;
  HostId to;
};

// Changes that together give a waiting pod a node: the rules' cures, and changes to other pods.
struct Fix : Cure {
  std::vector<PodId> awaited;
  std::vector<Move> moves;
  // Whether the pod may get its node by preemption.
  bool preempts = false;

  // Where the pod then goes.
  HostId host{};

  std::string description() const;
};

// Makes the fix's changes to the cluster. Returns false if a pod to be moved does not fit.
bool apply(Cluster& cluster, Engine& engine, const Fix& fix);

// The few smallest fixes, the nearest first. Each has been tried, and the cluster is left as it
// was.
std::vector<Fix> find_fixes(Cluster& cluster, Engine& engine, const Pod& pod,
                            const Verdicts& verdicts);

}  // namespace berth::kube
