#include "kube/scheduler/preemption.h"

#include <algorithm>

#include "kube/scheduler/forecast.h"
#include "kube/scheduler/harm_search.h"

namespace berth::kube {
namespace {

std::vector<PodId> by_rank(std::vector<Resident> pods) {
  std::ranges::sort(pods, [](const Resident& a, const Resident& b) { return a.outranks(b); });
  std::vector<PodId> ids(pods.size());
  std::ranges::transform(pods, ids.begin(), &Resident::id);
  return ids;
}

}  // namespace

Preemption Preemptor::find(const Filtering& filtering, const Verdicts& verdicts,
                           const Diagnosis& diagnosis) {
  const Pod& pod = filtering.pod();
  const Cluster& cluster = view_.cluster();
  Futility futility{.bar = bar_to(pod, diagnosis),
                    .incurable = cluster.node_count() - diagnosis.curable.size()};
  if (futility.bar != Futility::Bar::kNone) return {.futility = futility};
  futility.without_victims = diagnosis.curable.size();
  if (diagnosis.curable.empty() || cluster.priorities().empty() ||
      cluster.priorities().begin()->first >= pod.priority) {
    return {.futility = futility};
  }

  Residents::Tier& lesser = residents_.below(pod.priority);
  lesser.settle();
  HostSet untried = diagnosis.curable & lesser.hosts();
  futility.without_victims -= untried.size();
  HarmSearch search(cluster.ledger(), verdicts, lesser);
  const auto try_on = [&](HostId host) {
    untried.erase(host);
    const Prospect prospect = by_trial(filtering, lesser.on(host), host);
    for (const Reason& reason : prospect.excuses) futility.remaining.add(reason, 1);
    if (!prospect.harm) return;
    // Only an extender has turned such a node down, so the rules need no pod gone.
    if (verdicts.feasible.contains(host)) {
      return futility.errors.push_back(no_victim_on(cluster.node(host).name));
    }
    search.consider(*prospect.harm, host);
  };

  if (filtering.is_plain()) {
    for (const HostId host : untried) try_on(host);
  } else {
    const Forecast forecast(filtering, verdicts, lesser, view_);
    const HostSet hopeful = untried - forecast.hopeless;
    search.consider_by_sums(hopeful - forecast.unsure);
    search.for_each_hopeful(hopeful & forecast.unsure, try_on);
    if (!search.best()) {
      // The other nodes are beyond help, but the message must say why.
      const HostSet unexplained = untried & forecast.unexplained;
      for (const HostId host : unexplained) try_on(host);
      for (const auto& [reason, nodes] : Diagnosis(forecast.lasting, untried, view_).reasons) {
        futility.remaining.add(reason, nodes);
      }
    }
  }
  const std::optional<HostId> host = search.best();
  // Nobody is evicted on the word of a shortcut.
  Prospect proof = host ? by_trial(filtering, lesser.on(*host), *host) : Prospect();
  if (!proof.harm) return {.futility = std::move(futility)};
  return {host, std::move(proof.victims)};
}

std::vector<Eviction> Preemptor::list(const Filtering& filtering, const HostSet& hosts) {
  Residents::Tier& lesser = residents_.below(filtering.pod().priority);
  std::vector<Eviction> evictions;
  for (const HostId host : hosts) {
    const std::span<const Resident> pods = lesser.on(host);
    const Prospect prospect = by_trial(filtering, pods, host);
    if (!prospect.harm) continue;
    const std::vector<std::string> uids = uids_of(prospect.victims);
    evictions.push_back({view_.cluster().node(host).name, uids,
                         uids_of(by_rank({pods.begin(), pods.end()})), uids,
                         prospect.harm->broken_budgets});
  }
  return evictions;
}

Preemption Preemptor::choose(const Filtering& filtering, const Advice& advice) {
  const Cluster& cluster = view_.cluster();
  Residents::Tier& lesser = residents_.below(filtering.pod().priority);
  Preemption best{.futility = {.bar = Futility::Bar::kExtenders}};
  if (!advice.preemption_error.empty()) best.futility.errors = {advice.preemption_error};
  std::pair<Harm, HostId> least;
  for (const Eviction& eviction : *advice.evictions) {
    const std::optional<HostId> host = cluster.find_node(eviction.node);
    if (!host) continue;
    const std::span<const Resident> pods = lesser.on(*host);
    if (uids_of(by_trial(filtering, pods, *host).victims) != eviction.needed) continue;
    std::vector<Resident> victims;
    Harm harm = choose_victims(pods, [&](const Resident& resident) {
      if (std::ranges::count(eviction.victims, cluster.pod(resident.id).uid) == 0) return true;
      victims.push_back(resident);
      return false;
    });
    if (victims.size() != eviction.victims.size()) continue;
    harm.broken_budgets =
        static_cast<std::int32_t>(std::clamp(eviction.broken_budgets, -kMostInt, kMostInt));
    if (best.host && least < std::pair(harm, *host)) continue;
    least = {harm, *host};
    best = {host, by_rank(std::move(victims))};
  }
  return best;
}

std::vector<std::string> Preemptor::uids_of(std::span<const PodId> pods) const {
  std::vector<std::string> uids;
  for (const PodId id : pods) uids.push_back(view_.cluster().pod(id).uid);
  return uids;
}

Futility::Bar Preemptor::bar_to(const Pod& pod, const Diagnosis& diagnosis) const {
  if (!pod.may_preempt) return Futility::Bar::kPolicy;
  const Cluster& cluster = view_.cluster();
  const std::optional<HostId> nominated = cluster.find_node(pod.nominated_node);
  if (nominated && diagnosis.curable.contains(*nominated) &&
      std::ranges::any_of(cluster.pods_on(*nominated), [&](PodId id) {
        const Pod& other = cluster.pod(id);
        return other.priority < pod.priority && other.is_terminating() && other.preempted;
      })) {
    return Futility::Bar::kEarlierVictims;
  }
  return Futility::Bar::kNone;
}

Preemptor::Prospect Preemptor::by_trial(const Filtering& filtering,
                                        std::span<const Resident> lesser, HostId host) {
  if (lesser.empty()) return {};
  View::Overlay overlay(view_, host);
  for (const Resident& resident : lesser) overlay.remove(resident.id);
  if (!filtering.passes(overlay, Filtering::Rules::kAll)) {
    return {.excuses = reported(filtering.objections(overlay))};
  }

  std::vector<Resident> victims;
  const Harm harm = choose_victims(lesser, [&](const Resident& resident) {
    overlay.add(resident.id);
    if (filtering.passes(overlay, Filtering::Rules::kFollowingPods)) return true;
    overlay.remove(resident.id);
    victims.push_back(resident);
    return false;
  });
  return {harm, by_rank(std::move(victims))};
}

}  // namespace berth::kube
