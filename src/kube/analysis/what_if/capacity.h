#pragma once

#include <span>

#include "kube/analysis/what_if/copier.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

struct Capacity {
  std::vector<std::string> subjects;
  // How many more of each fit together.
  std::int64_t replicas = 0;
  PodsPerNode nodes;
  // The subject whose next pod is stopped, and by what. No subject if the count has reached
  // kMostCopies.
  std::string stopped;
  Symbol limited_by;
  // As in Stranded.
  bool unsupported = false;
  // The pods that it would preempt, if the scheduler or its kubelet would make room in that way.
  std::vector<std::string> victims;
  Backlog backlog;
};

// Adds one pod of each subject in turn, until one is refused or fits no node without preemption.
Capacity capacity(Scenario& scenario, std::span<const Subject> subjects,
                  const OnResult& on_result = {});

}  // namespace berth::kube::what_if
