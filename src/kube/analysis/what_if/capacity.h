#pragma once

#include <span>
#include <variant>

#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

// The count stops at this many new pods.
inline constexpr std::int64_t kMostCopies = 1'000'000;

// What there are to be more of: a workload's replicas, or copies of a pod as it was admitted.
using Subject = std::variant<const Workload*, PodId>;

// Throws InputError if there is none, or if it has one pod for each node.
Subject find_subject(const Cluster& cluster, std::string_view text, const Symbol& ns);

struct Capacity {
  std::vector<std::string> subjects;
  // How many more of each fit together.
  std::int64_t replicas = 0;
  PodsPerNode nodes;
  // The subject whose next pod is stopped, and by what. No subject if it is kMostCopies.
  std::string stopped;
  Symbol limited_by;
  // As in Stranded.
  bool unsupported = false;
  // The pods that it would preempt, if the scheduler would give it a node in that way.
  std::vector<std::string> victims;
  Backlog backlog;
};

// Adds one pod of each subject in turn, until one is refused or fits no node without preemption.
Capacity capacity(Scenario& scenario, std::span<const Subject> subjects);

}  // namespace berth::kube::what_if
