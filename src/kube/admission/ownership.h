#pragma once

#include <map>
#include <vector>

#include "kube/cluster/cluster.h"

namespace berth::kube {

inline const Symbol kTemplateHashLabel{"pod-template-hash"};

// The topmost workload in the input that answers for the pod by way of its controller, also where
// the ReplicaSet or Job in between is missing. Null if there is none.
const Workload* workload_of(const Catalog& catalog, const Pod& pod);

// The Job that controls the pod, or the CronJob or the role of a training job that stands for one.
// Null if the input has none.
const Workload* job_of(const Catalog& catalog, const Pod& pod);

using OwnedPods = std::map<const Workload*, std::vector<PodId>>;
// The pods of each such workload in order of id, with those that it would adopt.
OwnedPods pods_by_workload(const Cluster& cluster);

// The newest of the pods that is neither finished nor on its way out, or null.
const Pod* youngest_of(const Cluster& cluster, std::span<const PodId> pods);

// "deployment/shop/web", or "pod/shop/web-1" for a pod without a controller.
std::string owner_reference(const Catalog& catalog, const Pod& pod);

// As whoever has set its scheduling gates will.
void lift_gates(Cluster& cluster, PodId id);

}  // namespace berth::kube
