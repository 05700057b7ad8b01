#pragma once

#include <string_view>

#include "kube/analysis/replicas.h"

// Finding what a user names. Each throws InputError, with what there is that comes close.

namespace berth::kube {

HostId resolve_node(const Cluster& cluster, std::string_view name);
// KIND/NAME or KIND/NAMESPACE/NAME. Null if the text does not start with a workload's kind.
const Workload* resolve_workload(const Catalog& catalog, std::string_view text, const Symbol& ns);
// The same, but null too if the text names a pod, as a namespace may be called "jobs", or a
// workload of which the input has only the pods.
const Workload* resolve_workload(const Cluster& cluster, std::string_view text, const Symbol& ns);
// NAME, NAMESPACE/NAME, either behind pod/, or a workload or any other owner of pods.
PodOrReplicas resolve_pods(const Cluster& cluster, std::string_view text, const Symbol& ns);
// The same, but of a workload one of its pods, if possible one without a node.
PodId resolve_pod(const Cluster& cluster, std::string_view text, const Symbol& ns);

}  // namespace berth::kube
