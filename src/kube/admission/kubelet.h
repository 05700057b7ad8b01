#pragma once

#include <optional>
#include <vector>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// What a node's kubelet does with a pod that is bound to it.
struct KubeletAnswer {
  // nullopt if it starts the pod. The message is that of the pod's status.
  std::optional<Verdict> rejection;
  // How much the node lacks of each resource.
  Amounts shortfall;
  // The pods that it stops to make room for a critical one.
  std::vector<PodId> victims;
};

// The one check of a kubelet's that a scheduler does not make beforehand.
std::optional<Verdict> check_os(const Pod& pod, const Node& node);

// The pod must not be in the node's books yet.
KubeletAnswer ask_kubelet(const Cluster& cluster, const Pod& pod, HostId host);

// The pods that the kubelet would evict when memory runs short, the first to go first. Critical
// pods are not among them. Where a pod's usage is not known, the ranking goes by what it may use.
std::vector<PodId> eviction_order(const Cluster& cluster, HostId host);

}  // namespace berth::kube
