#include "kube/analysis/what_if/growth/fitting.h"

#include <algorithm>

#include "kube/scheduler/groups/gang_decision.h"

namespace berth::kube::what_if {

std::vector<HostId> Fitting::add_nodes(const Mix& mix, std::span<const Symbol> stems) {
  static const Symbol any_stem("node");
  // A node takes about as long to add as so many pods take to place.
  constexpr std::int64_t kPodsPerNode = 4;
  const auto pods_before = std::ssize(cluster_.pods());
  std::map<Symbol, std::int64_t> serials;
  std::vector<HostId> hosts;
  for (std::size_t i = 0; i < mix.size(); ++i) {
    const Symbol& stem = stems.empty() ? any_stem : stems[i];
    const std::vector<Blueprint>& blueprints = offers_[i].blueprints;
    for (std::int64_t left = mix[i]; left > 0; --left) {
      hosts.push_back(maker_.add(blueprints[hosts.size() % blueprints.size()],
                                 maker_.next_name(stem, serials[stem])));
    }
  }
  for (const HostId host : hosts) maker_.start_daemons(host);
  effort_ += kPodsPerNode * std::ssize(hosts) + 2 * (std::ssize(cluster_.pods()) - pods_before);
  return hosts;
}

std::vector<HostId> Fitting::add_probes(const OfferSet& offers) {
  return add_nodes(Mix(offers.begin(), offers.end()),
                   std::vector<Symbol>(offers.size(), kProbeStem));
}

Fitting::Result Fitting::attempt(const Mix& mix, const NodeDemand& demand,
                                 const OfferSet& available) {
  constexpr std::int64_t kEffortToStart = 20;
  const Cluster::Trial trial(cluster_);
  Result result{std::vector<std::int64_t>(demand.batches())};
  if (!add_nodes(mix).empty()) {
    effort_ += kEffortToStart + std::ssize(pods_);
    for (const Outcome& outcome :
         simulation_.schedule({pods_.begin(), pods_.end()}, kIfItFitsNow)) {
      if (outcome.runs() && demand.has(outcome.pod)) ++result.placed[demand.batch_of(outcome.pod)];
    }
  }
  if (std::ranges::count(available, true) != 0) result.wants = find_wants(demand, available);
  return result;
}

std::vector<NodeDemand::Want> Fitting::find_wants(const NodeDemand& demand,
                                                  const OfferSet& available) {
  // For each batch that has pods left, the first of them and their number.
  std::map<std::size_t, std::pair<PodId, std::int64_t>> left;
  for (const PodId id : pods_) {
    if (!cluster_.pod(id).is_waiting()) continue;
    ++left.try_emplace(demand.batch_of(id), id, 0).first->second.second;
  }
  if (left.empty()) return {};
  const std::set<Name> hopeful = groups_that_nodes_start(demand, available);
  const std::vector<HostId> probes = add_probes(available);
  HostSet all(cluster_.ledger().width());
  for (const HostId host : probes) all.insert(host);
  Engine& engine = simulation_.engine();
  std::vector<NodeDemand::Want> wants;
  for (const auto& [batch, pods] : left) {
    const Pod& pod = cluster_.pod(pods.first);
    if (engine.screen(pod)) continue;
    if (depends_on_group(cluster_, pod)) {
      if (hopeful.contains(pod.group_id())) wants.push_back({batch, pods.second});
      continue;
    }
    HostSet fitting = all;
    engine.keep_feasible(pod, fitting);
    if (fitting.empty()) continue;
    OfferSet& open = wants.emplace_back(NodeDemand::Want{batch, pods.second, available}).open;
    auto probe = probes.begin();
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (available[i]) open[i] = fitting.contains(*probe++);
    }
  }
  return wants;
}

// Those of the waiting groups that start if each offer that suits a member has a node for each.
std::set<Name> Fitting::groups_that_nodes_start(const NodeDemand& demand,
                                                const OfferSet& available) {
  std::map<Name, Mix> groups;
  for (const PodId id : pods_) {
    const Pod& pod = cluster_.pod(id);
    if (!pod.is_waiting() || !depends_on_group(cluster_, pod)) continue;
    Mix& own = groups.try_emplace(pod.group_id(), offers_.size()).first->second;
    const OfferSet& suitable = demand.offers_for(demand.batch_of(id));
    for (std::size_t i = 0; i < own.size(); ++i) own[i] += suitable[i] && available[i] ? 1 : 0;
  }
  std::set<Name> starting;
  if (groups.empty()) return starting;
  Mix ample(offers_.size());
  for (const auto& [group, own] : groups) {
    std::ranges::transform(ample, own, ample.begin(), std::ranges::max);
  }
  const Cluster::Trial trial(cluster_);
  add_nodes(ample, std::vector<Symbol>(ample.size(), kProbeStem));
  Engine& engine = simulation_.engine();
  for (const auto& [group, own] : groups) {
    if (decide_gang(cluster_, engine, gather_gang(engine, group), kIfItFitsNow).fits_now()) {
      starting.insert(group);
    }
  }
  return starting;
}

}  // namespace berth::kube::what_if
