#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// The most that any pod of one workload has been seen to use.
struct WorkloadUsage {
  // As owner_reference() gives it.
  std::string object;
  // Those that run or wait, in order of id.
  std::vector<PodId> pods;
  // Of a whole pod, and of each container. They may come from different samples.
  Amounts peak;
  std::map<Symbol, Amounts> containers;
  std::int64_t samples = 0;
};

struct Usage {
  // In order of object, with those that have no sample. Static pods are left out.
  std::vector<WorkloadUsage> workloads;
  // How many samples there are of each pod, roughly, and the seconds from the first to the last.
  std::int64_t moments = 0;
  std::int64_t span = 0;
};

// From the cluster's own PodMetrics and from `earlier` ones. A sample of a pod that has gone counts
// for the workload that its name starts with.
Usage gather_usage(const Cluster& cluster, std::span<const PodMetrics> earlier);

}  // namespace berth::kube
