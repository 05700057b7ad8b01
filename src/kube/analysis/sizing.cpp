#include "kube/analysis/sizing.h"

#include <algorithm>
#include <map>

namespace berth::kube {
namespace {

Pod without_requests(Pod pod) {
  pod.spec = respec(pod.spec, [](PodSpec& spec) {
    for (Container& container : spec.containers) container.resources = {};
    spec.pod_level = {};
    spec.overhead = {};
  });
  return pod;
}

bool runs_once_a_node(const Pod& pod, const Catalog& catalog) {
  return !daemon_node(pod).empty() || !pod.spec->host_ports.empty() ||
         std::ranges::any_of(*pod.spec->pod_affinity, [&](const AffinityTerm& term) {
           return term.kind == AffinityTerm::Kind::kForbidden &&
                  matches(*term.query, pod.ns, *pod.labels, catalog);
         });
}

}  // namespace

Sizing::Sizing(Engine& engine, std::span<const PodId> replicas, const Pod& stuck,
               std::span<const ResourceName> scarce)
    : wanted_(std::ssize(replicas)) {
  const Cluster& cluster = engine.view().cluster();
  for (const ResourceName& resource : scarce) {
    requests_.at(resource) = std::max<Amount>(stuck.footprint().requests[resource], 1);
  }
  HostSet open = cluster.nodes();
  engine.keep_feasible(without_requests(stuck), open);
  std::map<HostId, Amounts> held;
  for (const PodId id : replicas) {
    const Pod& pod = cluster.pod(id);
    if (const std::optional<HostId> host = cluster.host_of(id)) {
      held[*host] += pod.footprint().requests;
      ++held[*host].at(kPods);
    } else if (const std::optional<HostId> own = cluster.find_node(daemon_node(pod))) {
      open.insert(*own);
    }
  }

  const std::int64_t most_on_one = runs_once_a_node(stuck, cluster.catalog()) ? 1 : wanted_;
  for (const HostId host : cluster.nodes()) {
    const Amounts& own = held[host];
    Room room{.most_pods = open.contains(host) ? most_on_one : own[kPods]};
    if (room.most_pods == 0) continue;
    engine.config().profile_for(stuck)->for_each_need(
        cluster, stuck, host, [&](const ResourceName& resource, Amount amount) {
          const Amount free =
              std::max<Amount>(saturated(cluster.ledger().free(resource, host) + own[resource]), 0);
          if (requests_.has(resource)) {
            room.free.at(resource) = free;
          } else {
            room.most_pods = std::min(room.most_pods, free / amount);
          }
        });
    rooms_.push_back(std::move(room));
  }
}

double Sizing::largest_share() const {
  constexpr int kHalvings = 20;
  double enough = 0;
  double too_much = 1;
  for (int i = 0; i < kHalvings; ++i) {
    const double share = (enough + too_much) / 2;
    const Amounts each = scaled(share);
    std::int64_t pods = 0;
    for (const Room& room : rooms_) pods += pods_in(room, each);
    if (pods >= wanted_) {
      enough = share;
    } else {
      too_much = share;
    }
  }
  return enough;
}

Amounts Sizing::amounts_at(double share) const {
  const Amounts each = scaled(share);
  Amounts amounts = requests_;
  for (const Room& room : rooms_) {
    const std::int64_t pods = pods_in(room, each);
    if (pods == 0) continue;
    for (const auto& [resource, free] : room.free) {
      amounts.at(resource) = std::min(amounts[resource], free / pods);
    }
  }
  return amounts;
}

Amounts Sizing::scaled(double share) const {
  Amounts each;
  for (const auto& [resource, amount] : requests_) {
    each.at(resource) =
        std::max<Amount>(static_cast<Amount>(static_cast<double>(amount) * share), 1);
  }
  return each;
}

std::int64_t Sizing::pods_in(const Room& room, const Amounts& each) {
  std::int64_t pods = room.most_pods;
  for (const auto& [resource, amount] : each) pods = std::min(pods, room.free[resource] / amount);
  return pods;
}

}  // namespace berth::kube
