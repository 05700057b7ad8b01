#include "kube/analysis/ties.h"

#include <fmt/core.h>

#include "base/text.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/device_books.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube {

bool belongs_to_node(const Pod& pod) {
  return pod.is_static || pod.controller->kind == "DaemonSet";
}

bool is_forced(const Catalog& catalog, const Pod& pod) {
  const Workload* workload = workload_of(catalog, pod);
  return workload != nullptr && !workload->pod.node.empty();
}

Symbol tie_to(View& view, HostId host, const Pod& pod) {
  const Cluster& cluster = view.cluster();
  const auto is_only = [&](const NodeSelector& selector) {
    HostSet others = cluster.nodes();
    others.erase(host);
    view.nodes().keep_matching(selector, others);
    return others.empty();
  };
  for (const Mount& mount : *pod.spec->mounts) {
    const Claim* claim = cluster.catalog().claim_behind(pod, mount);
    const auto* volume = claim != nullptr ? cluster.catalog().find<Volume>(claim->volume) : nullptr;
    if (volume == nullptr || !volume->node_affinity || !is_only(*volume->node_affinity)) continue;
    return Symbol(fmt::format("volume {} of its claim {} is local to this node ({})",
                              volume->name.str(), claim->name.name.str(),
                              describe(*volume->node_affinity)));
  }
  for (const ResourceClaim* claim : all_claims_of(cluster, pod)) {
    if (!claim->allocation || claim->allocation->nodes.empty()) continue;
    if (claim->consumers.empty() || !is_only(*claim->allocation->nodes)) continue;
    return Symbol(fmt::format("its claim {} keeps its devices on this node for {}",
                              claim->name.name.str(), list_some(users_of(*claim), 3)));
  }
  const NodeAffinity& affinity = *pod.spec->node_affinity;
  const bool is_pinned = (affinity.required && is_only(*affinity.required)) ||
                         (!affinity.selector.empty() && is_only({{affinity.selector}}));
  return is_pinned ? Symbol("its node selector or affinity allows no other node") : Symbol();
}

}  // namespace berth::kube
