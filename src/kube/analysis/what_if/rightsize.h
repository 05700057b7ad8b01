#pragma once

#include "kube/analysis/what_if/repack.h"

namespace berth::kube::what_if {

struct RightsizePlan {
  // In percent of usage.
  double margin = 0;
  // The samples besides the cluster's own PodMetrics.
  std::span<const PodMetrics> earlier_usage;
  // As for repack().
  std::vector<HostId> hosts;
  bool delete_emptydir_data = false;
};

struct Rightsizing {
  // Amounts are of cpu and memory, for one pod or one container.
  struct Sizes {
    Amounts requests;
    Amounts usage;
    Amounts suggested;
  };
  struct Row {
    std::string object;
    std::int64_t pods = 0;
    std::int64_t samples = 0;
    Sizes pod;
    std::vector<std::pair<Symbol, Sizes>> containers;
    // By all of its pods that have a node. Negative if they ask for too little now.
    Amounts freed;
    std::vector<std::string> notes;
  };

  double margin = 0;
  // See Usage for these two.
  std::int64_t moments = 0;
  std::int64_t span = 0;
  // Those that free most come first.
  std::vector<Row> rows;
  // The workloads without a sample, which stay as they are.
  std::vector<std::string> unmetered;
  // What all pods on nodes request now, and how much less that would be.
  Amounts requested;
  Amounts freed;
  // How many pods have to move because their larger requests no longer fit their nodes, and those
  // that then find none.
  std::int64_t outgrown = 0;
  std::vector<Stranded> stranded;
  // How many pods that were pending then get a node.
  std::int64_t unblocked = 0;
  // A sentence for each line of a quota that the requests would pass.
  std::vector<std::string> over_quota;
  // With the suggested requests.
  Repack repack;
  std::vector<Unchecked> unchecked;
  Backlog backlog;

  bool is_safe() const { return stranded.empty() && over_quota.empty(); }
};

// Gives each workload requests of its peak usage plus the margin, and then empties what nodes it
// can. Throws InputError if there is no sample of any pod.
Rightsizing rightsize(Scenario& scenario, const RightsizePlan& plan,
                      const OnResult& on_result = {});

}  // namespace berth::kube::what_if
