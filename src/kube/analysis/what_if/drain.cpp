#include "kube/analysis/what_if/drain.h"

#include <algorithm>

#include "kube/analysis/ties.h"
#include "kube/analysis/what_if/drainer.h"

namespace berth::kube::what_if {

std::int64_t Drain::stranded() const {
  return std::ranges::count(moves, Symbol(), &Relocation::to);
}

Drain drain(Scenario& scenario, std::span<const HostId> hosts, DrainFlags flags,
            const OnResult& on_result) {
  Simulation simulation(scenario);
  Cluster& cluster = simulation.cluster();
  Drain result{.backlog = simulation.settle()};
  ApiServer server(cluster);
  Drainer drainer(simulation, server, flags, result);
  drainer.cordon(hosts);
  std::vector<PodId> held;
  for (const HostId host : hosts) {
    result.nodes.push_back(cluster.node(host).name);
    result.staying += std::ranges::count_if(
        cluster.pods_on(host), [&](PodId id) { return belongs_to_node(cluster.pod(id)); });
    std::vector<PodId> pods = drainer.pods_to_evict(host);
    while (drainer.evict_wave(pods)) continue;
    held.insert(held.end(), pods.begin(), pods.end());
  }
  // Later evictions can make way for a stranded pod, and its return can free a budget.
  do {
    while (drainer.evict_wave(held)) continue;
  } while (drainer.retry_stranded());
  drainer.finish(held);
  if (on_result) on_result();
  return result;
}

}  // namespace berth::kube::what_if
