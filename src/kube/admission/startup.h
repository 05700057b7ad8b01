#pragma once

#include <optional>
#include <string>

#include "kube/cluster/view.h"

namespace berth::kube {

// Where another pod has attached a volume of this one's that only one node can have.
std::optional<HostId> host_with_its_volume(View& view, PodId id);

// Whether why_not_start() has anything to look at.
bool may_not_start(const Cluster& cluster, const Pod& pod);

// Why a pod that is bound to the host and admitted by its kubelet would wait there for good: a
// claim that never binds, a driver that the node lacks, a volume that another node has attached, or
// devices that no scheduler has allocated. nullopt if it starts.
std::optional<std::string> why_not_start(View& view, PodId id, HostId host);

}  // namespace berth::kube
