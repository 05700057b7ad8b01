#pragma once

#include <optional>
#include <string>

#include "kube/scheduler/engine.h"

// Reasons in words that name the very taint, label, amount or volume.

namespace berth::kube {

// What stands between the pod and this node. Nodes that differ only in amounts get the same text.
std::string describe_obstacle(const Reason& reason, const Pod& pod, HostId host, const View& view);

// If no node could take the pod even when empty: which of its constraints collide.
std::optional<std::string> find_collision(const Verdicts& verdicts, const Pod& pod,
                                          const View& view);

// A spread constraint that the pods now break.
struct Imbalance {
  Symbol topology_key;
  bool hard = true;
  std::int32_t max_skew = 0;
  Symbol fullest;
  std::int32_t most = 0;
  std::int32_t least = 0;
};

// Among the pod's hard or its soft constraints.
std::vector<Imbalance> find_imbalances(const Pod& pod, SpreadConstraints Spread::* kind,
                                       View& view);
// A sentence about the pod's workload.
std::string describe(const Imbalance& imbalance);

// The taints that keep the pod off the node.
Taints untolerated(const Pod& pod, const Node& node);
// "nodeSelector disk=ssd".
std::string describe(const NodeAffinity& affinity);
// "anti-affinity to app=web per kubernetes.io/hostname".
std::string describe(const AffinityTerm& term);

}  // namespace berth::kube
