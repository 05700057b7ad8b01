#include "kube/analysis/what_if/node_copies.h"

#include <fmt/core.h>

#include "base/intern.h"
#include "kube/admission/ownership.h"

namespace berth::kube::what_if {
namespace {

// It tells of the node's present state, not of its pool.
bool is_passing(const Taint& taint) {
  const std::string& key = taint.key.str();
  return key.starts_with("node.kubernetes.io/") ||
         key.starts_with("node.cloudprovider.kubernetes.io/") ||
         key.ends_with("ClusterAutoscaler") || key == "karpenter.sh/disrupted";
}

// Storage drivers name the node under keys of their own, such as topology.topolvm.io/node.
bool names_a_host(const Symbol& key) {
  const std::string_view last = std::string_view(key.str()).substr(key.str().find('/') + 1);
  return last.find("node") != std::string_view::npos || last.find("host") != std::string_view::npos;
}

}  // namespace

NodeCopier::NodeCopier(Simulation& simulation, HostId original)
    : simulation_(simulation),
      cluster_(simulation.cluster()),
      model_(cluster_.node(original)),
      slices_(cluster_, model_.name) {
  model_.unschedulable = false;
  model_.taints = edited(model_.taints, [](Taints& taints) { std::erase_if(taints, is_passing); });
  model_.conditions.clear();
  model_.images = {};
  for (const auto& [key, workload] : cluster_.catalog().all<Workload>()) {
    if (workload.kind != WorkloadKind::kDaemonSet || workload.deleting) continue;
    daemon_sets_.emplace_back(workload.reference(), Replicator(cluster_, workload, nullptr));
  }
  for (const PodId id : sorted_pods_on(cluster_, original)) {
    const Pod& pod = cluster_.pod(id);
    if (belongs_to_node(pod) && !pod.is_terminating() && !workload_of(cluster_.catalog(), pod)) {
      fixtures_.push_back(pod);
    }
  }
}

NodeCopier::Copies NodeCopier::add(std::int64_t count) {
  Copies copies;
  // All nodes come before any decision, since the engine starts afresh whenever the ledger grows.
  for (std::int64_t serial = 1; std::ssize(copies.hosts) < count; ++serial) {
    const Symbol name(fmt::format("{}-new-{}", model_.name.str(), serial));
    if (!cluster_.find_node(name)) copies.hosts.push_back(add_node(name));
  }
  if (daemon_sets_.empty()) return copies;
  ApiServer server(cluster_);
  for (const HostId host : copies.hosts) {
    copies.unfit_daemons.clear();
    for (auto& [reference, replicator] : daemon_sets_) {
      if (!replicator.wants(cluster_.node(host))) continue;
      const auto [id, refusal, victims] =
          simulation_.submit(server, replicator.for_node(cluster_.node(host)));
      if ((id && simulation_.place(*id)) || host != copies.hosts.back()) continue;
      copies.unfit_daemons.push_back(
          {reference, reference, id ? simulation_.obstacle(*id).message : refusal});
    }
  }
  return copies;
}

HostId NodeCopier::add_node(const Symbol& name) {
  Node node = model_;
  node.name = name;
  for (const auto& [key, value] : model_.labels) {
    if (value == model_.name && names_a_host(key)) node.labels.set(key, name);
  }
  node.labels.set(kHostnameLabel, name);
  const HostId host = cluster_.put(std::move(node));
  if (const auto* drivers = cluster_.catalog().find<CsiNode>(model_.name)) {
    CsiNode copy = *drivers;
    copy.name.name = name;
    cluster_.put(Object(std::move(copy)));
  }
  slices_.add_slices(name);
  for (const Pod& fixture : fixtures_) {
    Pod pod = fixture;
    pod.name += "-" + name.str();
    pod.node = name;
    slices_.add_claims(fixture, pod);
    cluster_.put(std::move(pod));
  }
  return host;
}

}  // namespace berth::kube::what_if
