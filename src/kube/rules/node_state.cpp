#include "kube/rules/node_state.h"

#include <absl/strings/ascii.h>

#include <array>

namespace berth::kube {

std::optional<NodeState> state_marked_by(const Taint& taint) {
  using enum NodeState::Stage;
  struct Mark {
    std::string_view text;
    NodeState state;
  };
  // By how the key starts. The first that matches counts.
  static constexpr auto kKnown = std::to_array<Mark>({
      {"node.kubernetes.io/not-ready", {kAiling, "the node is not ready"}},
      {"node.kubernetes.io/unreachable", {kAiling, "the node's kubelet has stopped reporting"}},
      {"node.kubernetes.io/memory-pressure", {kAiling, "the node is short of memory"}},
      {"node.kubernetes.io/disk-pressure", {kAiling, "the node is short of disk space"}},
      {"node.kubernetes.io/pid-pressure", {kAiling, "the node is short of process ids"}},
      {"node.kubernetes.io/network-unavailable", {kAiling, "the node's network is not set up"}},
      {"node.kubernetes.io/out-of-service",
       {kLeaving, "the node has been declared out of service"}},
      {"node.kubernetes.io/unschedulable", {kLeaving, "the node is cordoned"}},
      {"node.cloudprovider.kubernetes.io/shutdown", {kLeaving, "the node's machine is shut down"}},
      {"node.cloudprovider.kubernetes.io/uninitialized",
       {kStarting, "the cloud controller has not set the node up yet"}},
      {"ToBeDeletedByClusterAutoscaler", {kLeaving, "the cluster autoscaler is removing the node"}},
      {"DeletionCandidateOfClusterAutoscaler",
       {kLeaving, "the cluster autoscaler means to remove the node"}},
      {"status-taint.cluster-autoscaler.kubernetes.io/",
       {kAiling, "the node is not fit for pods now"}},
      {"ignore-taint.cluster-autoscaler.kubernetes.io/", {kStarting, "the node is still starting"}},
      {"karpenter.sh/disrupt", {kLeaving, "Karpenter is removing the node"}},
      {"karpenter.sh/unregistered", {kStarting, "Karpenter has not registered the node yet"}},
      {"aws-node-termination-handler/", {kLeaving, "AWS is about to stop or replace the node"}},
      {"cloud.google.com/impending-node-termination",
       {kLeaving, "Google is about to stop the node"}},
      {"remediator.kubernetes.azure.com/",
       {kLeaving, "Azure is about to repair or replace the node"}},
      {"node.cluster.x-k8s.io/outdated-revision", {kLeaving, "Cluster API is replacing the node"}},
      {"medik8s.io/", {kLeaving, "the node is being repaired"}},
      {"UpdateInProgress", {kLeaving, "the node is being updated"}},
      {"node.cilium.io/agent-not-ready",
       {kStarting, "Cilium's agent is not ready on the node yet"}},
      {"readiness.k8s.io/", {kStarting, "the node is still starting"}},
  });
  // By a word anywhere in the key, whatever its case.
  static constexpr NodeState kComing{kStarting, "the node is still starting"};
  static constexpr NodeState kGoing{kLeaving, "the node is about to be stopped or removed"};
  static constexpr auto kWords = std::to_array<Mark>({
      {"not-ready", kComing},
      {"notready", kComing},
      {"uninitialized", kComing},
      {"initializing", kComing},
      {"startup", kComing},
      {"shutdown", kGoing},
      {"terminating", kGoing},
      {"termination", kGoing},
      {"drain", kGoing},
      {"reboot", kGoing},
      {"decommission", kGoing},
      {"out-of-service", kGoing},
      {"maintenance", {kLeaving, "the node is under maintenance"}},
      {"unhealthy", {kAiling, "the node is unhealthy"}},
  });

  for (const auto& [start, state] : kKnown) {
    if (taint.key.str().starts_with(start)) return state;
  }
  const std::string key = absl::AsciiStrToLower(taint.key.str());
  for (const auto& [word, state] : kWords) {
    if (key.find(word) != std::string::npos) return state;
  }
  return std::nullopt;
}

}  // namespace berth::kube
