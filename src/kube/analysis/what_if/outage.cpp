#include "kube/analysis/what_if/outage.h"

#include <algorithm>

#include "base/error.h"
#include "kube/admission/replicator.h"

namespace berth::kube::what_if {
namespace {

void cut_off(Cluster& cluster, HostId host) {
  static const Symbol unreachable("node.kubernetes.io/unreachable");
  Node node = cluster.node(host);
  taint(node, {.key = unreachable});
  taint(node, {.key = unreachable, .effect = Effect::kNoExecute});
  // A pod that tolerates every taint would not run there either.
  node.allocatable = {};
  cluster.put(std::move(node));
}

void lose(Simulation& simulation, std::span<const HostId> hosts, LostNodes lost, Loss& loss) {
  Cluster& cluster = simulation.cluster();
  const auto strand = [&](PodId id, const Symbol& message) {
    loss.stranded.push_back(simulation.stranded({.pod = id, .message = message}));
  };
  std::vector<PodId> waiting;
  for (const HostId host : hosts) {
    for (const PodId id : sorted_pods_on(cluster, host)) {
      if (belongs_to_node(cluster.pod(id)) || cluster.pod(id).is_terminating()) continue;
      ++loss.displaced;
      if (!evict(cluster, id)) {
        strand(id, kNotRecreated);
      } else if (is_forced(cluster.catalog(), cluster.pod(id))) {
        strand(id, kNamesItsNode);
      } else {
        waiting.push_back(id);
      }
    }
    if (lost == LostNodes::kDeleted) {
      cluster.remove_node(host);
    } else {
      cut_off(cluster, host);
    }
  }
  for (const Outcome& outcome : simulation.schedule(std::move(waiting))) {
    if (!outcome.host) loss.stranded.push_back(simulation.stranded(outcome));
    for (const PodId victim : outcome.victims) {
      if (cluster.pod(victim).is_terminating()) continue;
      ++loss.preempted;
      if (!is_replaced(cluster.pod(victim))) strand(victim, kNotRecreated);
    }
  }
  std::ranges::sort(loss.stranded, {}, &Stranded::pod);
}

}  // namespace

Outage outage(Scenario& scenario, std::span<const HostId> hosts, const Symbol& label,
              LostNodes lost) {
  Outage result{.label = label};
  std::map<Symbol, std::vector<HostId>> domains;
  for (const HostId host : hosts) {
    if (const Symbol* value = scenario.cluster().node(host).labels.find(label)) {
      domains[*value].push_back(host);
    } else {
      ++result.unlabelled;
    }
  }
  if (domains.empty()) {
    throw InputError("no node has the label " + label.str() + ". Name another with --by");
  }

  Simulation simulation(scenario);
  result.backlog = simulation.settle();
  for (const auto& [value, members] : domains) {
    const Cluster::Trial trial(simulation.cluster());
    lose(simulation, members, lost, result.domains.emplace_back(Loss{value, std::ssize(members)}));
  }
  std::ranges::stable_sort(result.domains, std::greater(), [](const Loss& loss) {
    return std::pair(loss.stranded.size(), loss.preempted);
  });
  return result;
}

}  // namespace berth::kube::what_if
