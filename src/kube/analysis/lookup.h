#pragma once

#include <string_view>

#include "kube/analysis/situation.h"

// Finding what a user names. Each throws InputError, with what there is that comes close.

namespace berth::kube {

HostId find_node(const Cluster& cluster, std::string_view name);
// KIND/NAME or KIND/NAMESPACE/NAME. Null if the text does not start with a workload's kind.
const Workload* find_workload(const Catalog& catalog, std::string_view text, const Symbol& ns);
// The same, but null too if the text names a pod: a namespace may be called "jobs".
const Workload* find_workload(const Cluster& cluster, std::string_view text, const Symbol& ns);
// NAME, NAMESPACE/NAME, either behind pod/, or a workload: then one of its pods, if possible one
// without a node.
PodId find_pod(const Cluster& cluster, std::string_view text, const Symbol& ns);
// The same, but of a workload's pods one that is refused or fits no node, if there is one.
PodId find_neediest_pod(Situation& situation, std::string_view text, const Symbol& ns);

}  // namespace berth::kube
