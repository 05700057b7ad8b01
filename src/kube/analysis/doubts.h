#pragma once

#include <vector>

#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"
#include "kube/scheduler/config.h"

namespace berth::kube {

// What berth has to suppose in order to place the cluster's pods and those of its workloads.
std::vector<Unchecked> find_doubts(const Cluster& cluster, const Config& config);

}  // namespace berth::kube
