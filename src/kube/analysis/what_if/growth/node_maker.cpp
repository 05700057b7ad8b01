#include "kube/analysis/what_if/growth/node_maker.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/admission/ownership.h"

namespace berth::kube::what_if {
namespace {

// The first resource of which the node has less free than these amounts.
std::optional<ResourceName> lacking_resource(const Cluster& cluster, const Amounts& more,
                                             HostId host) {
  for (const auto& [resource, amount] : more) {
    if (cluster.ledger().free(resource, host) < amount &&
        !cluster.leaves_to_devices(resource, host)) {
      return resource;
    }
  }
  return std::nullopt;
}

// An autoscaler or a webhook may have raised what a DaemonSet's pods request, and will do so again.
Workload as_it_runs(const Cluster& cluster, Workload workload, std::span<const PodId> pods) {
  const PodSpec* largest = &*workload.pod.spec;
  for (const PodId id : workload.observed ? pods : std::span<const PodId>()) {
    const PodSpec& spec = *cluster.pod(id).spec;
    const auto is_larger = [&](const ResourceName& resource) {
      return spec.footprint.requests[resource] > largest->footprint.requests[resource];
    };
    if (is_larger(kCpu) || is_larger(kMemory)) largest = &spec;
  }
  if (largest == &*workload.pod.spec) return workload;
  workload.pod.spec = respec(workload.pod.spec, [&](PodSpec& spec) {
    for (Container& container : spec.containers) {
      const auto like = std::ranges::find(largest->containers, container.name, &Container::name);
      if (like == largest->containers.end()) continue;
      container.resources.requests.raise_to(like->resources.requests);
      container.resources.limits.raise_to(like->resources.limits);
    }
  });
  return workload;
}

}  // namespace

NodeMaker::NodeMaker(Simulation& simulation, ApiServer& server)
    : simulation_(simulation), cluster_(simulation.cluster()), server_(server) {
  std::optional<OwnedPods> owned;
  for (const auto& [key, workload] : cluster_.catalog().all<Workload>()) {
    if (workload.kind != WorkloadKind::kDaemonSet || workload.deleting) continue;
    if (!owned) owned = pods_by_workload(cluster_);
    daemon_sets_.emplace_back(
        workload.reference(),
        Replicator(cluster_, as_it_runs(cluster_, workload, (*owned)[&workload]), nullptr));
  }
}

Symbol NodeMaker::next_name(const Symbol& stem, std::int64_t& serial) const {
  Symbol name;
  do {
    name = Symbol(fmt::format("{}-new-{}", stem.str(), ++serial));
  } while (cluster_.find_node(name));
  return name;
}

HostId NodeMaker::add(const Blueprint& blueprint, const Symbol& name) {
  Node node = blueprint.node;
  node.name = name;
  for (const Symbol& key : blueprint.own_labels) node.labels.set(key, name);
  node.labels.set(kHostnameLabel, name);
  const HostId host = cluster_.put(std::move(node));
  if (blueprint.drivers) {
    CsiNode copy = *blueprint.drivers;
    copy.name.name = name;
    cluster_.put(Object(std::move(copy)));
  }
  blueprint.slices.add_slices(cluster_, name);
  for (const auto& [original, claims] : blueprint.fixtures) {
    Pod pod = original;
    pod.name += "-" + name.str();
    pod.uid.clear();
    pod.node = name;
    blueprint.slices.add_claims(cluster_, claims, pod);
    cluster_.put(std::move(pod));
  }
  return host;
}

void NodeMaker::start_daemons(HostId host, std::vector<Unfit>* unfit) {
  if (unfit != nullptr) note_overfull(host, *unfit);
  for (auto& [reference, replicator] : daemon_sets_) {
    if (!replicator.wants(cluster_.node(host))) continue;
    const auto [id, refusal, victims] =
        simulation_.submit(server_, replicator.for_node(cluster_.node(host)));
    if ((id && simulation_.place(*id)) || unfit == nullptr) continue;
    const bool lacks_room =
        id && (cluster_.ledger().free(kPods, host) < 1 ||
               lacking_resource(cluster_, cluster_.pod(*id).footprint().requests, host));
    unfit->push_back(
        {{reference, reference, id ? simulation_.obstacle(*id).message : refusal}, lacks_room});
  }
}

// A blueprint's fixtures come without any check, as a kubelet's own pods do.
void NodeMaker::note_overfull(HostId host, std::vector<Unfit>& unfit) const {
  for (const PodId id : sorted_pods_on(cluster_, host)) {
    const Pod& pod = cluster_.pod(id);
    Amounts nothing_more;
    for (const auto& [resource, amount] : pod.footprint().requests) nothing_more.at(resource) = 0;
    if (const auto resource = lacking_resource(cluster_, nothing_more, host)) {
      const std::string owner = owner_reference(cluster_.catalog(), pod);
      unfit.push_back({{owner, owner, Symbol("the node has too little " + resource->str())}, true});
    }
  }
}

}  // namespace berth::kube::what_if
