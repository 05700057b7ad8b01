#include "kube/analysis/node_troubles.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "kube/admission/kubelet.h"
#include "kube/analysis/listing.h"
#include "kube/rules/node_state.h"

namespace berth::kube {
namespace {

std::string_view outlook(NodeState::Stage stage) {
  switch (stage) {
    case NodeState::Stage::kStarting:
      return "The taint goes when the node is ready; if it stays, look at what should remove it";
    case NodeState::Stage::kAiling: return "Mend or replace the node";
    case NodeState::Stage::kLeaving: break;
  }
  return "A pod would not last there";
}

void add_node_states(const Pod& pod, const Cluster& cluster, std::vector<std::string>& found) {
  std::map<Symbol, std::vector<HostId>> tainted;
  for (const HostId host : cluster.nodes_by_name()) {
    const Node& node = cluster.node(host);
    if (!pod.spec->node_affinity->allows(node)) continue;
    for (const Taint& taint : *node.taints) {
      // A cordon has a reason of its own.
      if (taint.key == kUnschedulableTaint.key || may_schedule(*pod.spec->tolerations, {taint})) {
        continue;
      }
      std::vector<HostId>& hosts = tainted[taint.key];
      if (hosts.empty() || hosts.back() != host) hosts.push_back(host);
    }
  }
  for (const auto& [key, hosts] : tainted) {
    const std::optional<NodeState> state = state_marked_by({key});
    if (!state) continue;
    found.push_back(fmt::format("On {}, the taint {} means that {}. {}.",
                                list_nodes(cluster, hosts, 3), key.str(), state->meaning,
                                outlook(state->stage)));
  }
}

void add_withheld(const ResourceName& resource, const Cluster& cluster,
                  std::vector<std::string>& found) {
  std::vector<HostId> hosts;
  for (const HostId host : cluster.nodes_by_name()) {
    const Node& node = cluster.node(host);
    if (node.capacity[resource] > 0 && node.allocatable[resource] == 0) hosts.push_back(host);
  }
  if (hosts.empty()) return;
  found.push_back(fmt::format(
      "There is a capacity of {} on {}, but its allocatable is 0: {}.", resource.str(),
      list_nodes(cluster, hosts, 3),
      is_extended(resource) ? "the device plugin is down, or holds the devices to be unhealthy"
                            : "the kubelet reserves all of it"));
}

void add_other_systems(const Pod& pod, const HostSet& feasible, const Cluster& cluster,
                       std::vector<std::string>& found) {
  std::vector<HostId> hosts;
  for (const HostId host : feasible) {
    if (check_os(pod, cluster.node(host))) hosts.push_back(host);
  }
  if (hosts.empty()) return;
  found.push_back(fmt::format(
      "The scheduler does not look at the pod's operating system, so only a nodeSelector for "
      "kubernetes.io/os keeps it off {}, where the kubelet would reject it.",
      list_nodes(cluster, hosts, 3)));
}

}  // namespace

bool is_not_ready(const Node& node) {
  return std::ranges::any_of(node.conditions, [](const NodeCondition& each) {
    return each.type == "Ready" && each.status != "True";
  });
}

std::vector<std::string> node_troubles(const Verdicts& verdicts, const Pod& pod,
                                       const Cluster& cluster) {
  std::vector<std::string> found;
  add_other_systems(pod, verdicts.feasible, cluster, found);
  if (!verdicts.feasible.empty()) return found;
  add_node_states(pod, cluster, found);
  for (const auto& [reason, hosts] : verdicts.rejections) {
    if (reason.lacks_resource()) add_withheld(reason.resource, cluster, found);
  }
  return found;
}

}  // namespace berth::kube
