#include "kube/model/pod.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/intern.h"

namespace berth::kube {

std::string_view to_string(QosClass qos) {
  constexpr std::array<std::string_view, 3> kNames{"BestEffort", "Burstable", "Guaranteed"};
  return kNames[static_cast<std::size_t>(qos)];
}

std::string_view to_string(Phase phase) {
  constexpr std::array<std::string_view, 6> kNames{"",        "Pending",   "Running",
                                                   "Unknown", "Succeeded", "Failed"};
  return kNames[static_cast<std::size_t>(phase)];
}

std::string HostPort::str() const {
  return fmt::format("{}{}{}/{}", ip.str(), ip.empty() ? "" : ":", number, protocol.str());
}

bool PodSpec::has_claims() const { return std::ranges::any_of(*mounts, &Mount::has_claim); }

NodeFeatures missing_features(const PodSpec& spec, const Node& node, const Features& features) {
  if (!features.declared_features) return 0;
  const NodeFeatures taken_for_granted =
      features.declares_host_network_users ? 0 : kHostNetworkUsers;
  return spec.needs & ~(node.declared | taken_for_granted);
}

bool ports_clash(const PodSpec& a, const PodSpec& b) {
  return std::ranges::any_of(*a.host_ports, [&](const HostPort& port) {
    return std::ranges::any_of(*b.host_ports,
                               [&](const HostPort& other) { return port.clashes_with(other); });
  });
}

Name Pod::claim_of(const Mount& mount) const {
  return {ns,
          mount.kind == Mount::Kind::kClaim ? mount.name : Symbol(name + "-" + mount.name.str())};
}

Interned<Labels> with_topology_of(const Node& node, const Interned<Labels>& labels) {
  return edited(labels, [&](Labels& own) {
    for (const Symbol& key : {kZoneLabel, kRegionLabel}) {
      if (const Symbol* value = node.labels.find(key)) own.set(key, *value);
    }
  });
}

Symbol daemon_node(const Pod& pod) {
  if (pod.controller->kind != "DaemonSet") return {};
  const std::optional<NodeSelector>& required = pod.spec->node_affinity->required;
  if (!pod.node.empty() || !required) return pod.node;
  for (const NodeTerm& term : *required) {
    for (const Requirement& name : term.names.requirements) {
      if (name.op == Operator::kIn) return name.values.front();
    }
  }
  return {};
}

void merge_label_keys(Pod& pod, bool is_stored) {
  if (pod.spec->pod_affinity.empty() && pod.spec->spread.empty()) return;
  const Interned<PodAffinity> affinity =
      with_label_keys(pod.spec->pod_affinity, is_stored ? Labels() : *pod.labels);
  const Interned<Spread> spread = with_label_keys(pod.spec->spread, *pod.labels);
  if (affinity == pod.spec->pod_affinity && spread == pod.spec->spread) return;
  pod.spec = respec(pod.spec, [&](PodSpec& spec) {
    spec.pod_affinity = affinity;
    spec.spread = spread;
  });
}

}  // namespace berth::kube
