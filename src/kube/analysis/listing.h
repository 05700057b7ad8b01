#pragma once

#include <span>
#include <string>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// "shop/web-1, shop/web-2 and 3 more".
std::string list_pods(const Cluster& cluster, std::span<const PodId> pods, std::size_t most);
std::string list_nodes(const Cluster& cluster, std::span<const HostId> hosts, std::size_t most);

}  // namespace berth::kube
