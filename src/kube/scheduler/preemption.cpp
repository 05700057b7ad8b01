#include "kube/scheduler/preemption.h"

#include <algorithm>

namespace berth::kube {

Preemptor::Prospect Preemptor::Survey::useless(std::vector<Reason> reasons) {
  const auto found = std::ranges::find_if(excuses, [&](const std::vector<Reason>& known) {
    return std::ranges::equal(known, reasons, &Reason::is_like);
  });
  const auto position = static_cast<std::uint32_t>(found - excuses.begin());
  if (found == excuses.end()) excuses.push_back(std::move(reasons));
  return {.excuse = position};
}

Preemption Preemptor::find(const Filtering& filtering, const Verdicts& verdicts,
                           const Diagnosis& diagnosis, bool thorough) {
  const Pod& pod = filtering.pod();
  const Cluster& cluster = view_.cluster();
  Futility futility{.bar = bar_to(pod, diagnosis),
                    .incurable = cluster.node_count() - diagnosis.curable.size()};
  if (futility.bar != Futility::Bar::kNone) return {.futility = futility};
  if (cluster.priorities().empty() || cluster.priorities().begin()->first >= pod.priority) {
    futility.without_victims = diagnosis.curable.size();
    return {.futility = futility};
  }

  residents_.catch_up();
  Survey& survey = survey_for(filtering);
  std::optional<std::pair<Harm, HostId>> best;
  std::vector<std::size_t> uses;
  const auto consider = [&](const Prospect& prospect, HostId host) {
    if (prospect.excuse != Prospect::kUsable) {
      uses.resize(survey.excuses.size());
      ++uses[prospect.excuse];
    } else if (!best || std::pair(prospect.harm, host) < *best) {
      best = {prospect.harm, host};
    }
  };

  const HostSet simple = thorough ? HostSet(diagnosis.curable.width())
                                  : lacking_only_room(filtering, verdicts, diagnosis.curable);
  for (const HostId host : simple) {
    Prospect& prospect = survey.prospects[index(host)];
    if (prospect.version != residents_.version(host)) {
      prospect = by_sums(filtering, host, survey);
      prospect.version = residents_.version(host);
    }
    consider(prospect, host);
  }

  Preemption result;
  HostSet hopeful = diagnosis.curable - simple;
  hopeful -= verdicts.feasible;
  if (!thorough) keep_curable(pod, verdicts, hopeful);
  for (const HostId host : hopeful) {
    const std::span<const Resident> lower = residents_.below(pod.priority, host);
    if (!thorough && best && (lower.empty() || *best < std::pair(least_harm(lower), host))) {
      continue;
    }
    consider(by_trial(filtering, host, survey, result.victims), host);
  }
  if (best) {
    result.host = best->second;
    by_trial(filtering, best->second, survey, result.victims);
    return result;
  }

  // The other nodes are beyond help, but the message must say why.
  for (const HostId host : diagnosis.curable - simple - hopeful) {
    const Prospect prospect = by_trial(filtering, host, survey, result.victims);
    consider(prospect, host);
    // Only an extender has turned this one down, so the rules need no pod gone.
    if (prospect.excuse == Prospect::kUsable) {
      futility.errors.push_back(no_victim_on(cluster.node(host).name));
    }
  }
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (survey.excuses[i].empty()) futility.without_victims += uses[i];
    for (const Reason& reason : survey.excuses[i]) futility.remaining.add(reason, uses[i]);
  }
  return {.futility = std::move(futility)};
}

std::vector<Eviction> Preemptor::list(const Filtering& filtering, const HostSet& hosts) {
  residents_.catch_up();
  Survey& survey = survey_for(filtering);
  std::vector<Eviction> evictions;
  std::vector<PodId> victims;
  for (const HostId host : hosts) {
    const Prospect prospect = by_trial(filtering, host, survey, victims);
    if (prospect.excuse != Prospect::kUsable) continue;
    const std::vector<std::string> uids = uids_of(victims);
    evictions.push_back({view_.cluster().node(host).name, uids,
                         uids_of(lesser_pods(filtering.pod(), host)), uids,
                         prospect.harm.broken_budgets});
  }
  return evictions;
}

Preemption Preemptor::choose(const Filtering& filtering, const Advice& advice) {
  const Cluster& cluster = view_.cluster();
  residents_.catch_up();
  Survey& survey = survey_for(filtering);
  Preemption best{.futility = {.bar = Futility::Bar::kExtenders}};
  if (!advice.preemption_error.empty()) best.futility.errors = {advice.preemption_error};
  std::pair<Harm, HostId> least;
  for (const Eviction& eviction : *advice.evictions) {
    const std::optional<HostId> host = cluster.find_node(eviction.node);
    std::vector<PodId> victims;
    if (host) by_trial(filtering, *host, survey, victims);
    if (uids_of(victims) != eviction.needed) continue;
    const auto is_spared = [&](PodId id) {
      return std::ranges::count(eviction.victims, cluster.pod(id).uid) == 0;
    };
    victims = lesser_pods(filtering.pod(), *host);
    std::erase_if(victims, is_spared);
    if (victims.size() != eviction.victims.size()) continue;
    Harm harm = choose_victims(residents_.below(filtering.pod().priority, *host),
                               [&](const Resident& resident) { return is_spared(resident.id); });
    harm.broken_budgets =
        static_cast<std::int32_t>(std::clamp(eviction.broken_budgets, -kMostInt, kMostInt));
    if (best.host && least < std::pair(harm, *host)) continue;
    least = {harm, *host};
    best = {host, std::move(victims)};
  }
  return best;
}

std::vector<PodId> Preemptor::lesser_pods(const Pod& pod, HostId host) {
  std::vector<PodId> pods;
  for (const Resident& resident : residents_.below(pod.priority, host)) pods.push_back(resident.id);
  return pods;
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

Preemptor::Survey& Preemptor::survey_for(const Filtering& filtering) {
  constexpr std::size_t kMostProspects = std::size_t{1} << 20;
  const std::size_t width = view_.sets().width();
  if (surveys_.size() > 1 + kMostProspects / width) surveys_.clear();
  Survey& survey = surveys_[{&filtering.profile(), filtering.pod().footprint().requests,
                             filtering.pod().priority}];
  survey.prospects.resize(width);
  return survey;
}

// Taking pods away breaks no rule that holds with them all, unless the pod needs their company.
HostSet Preemptor::lacking_only_room(const Filtering& filtering, const Verdicts& verdicts,
                                     HostSet hosts) const {
  if (filtering.profile().traits(view_.cluster(), filtering.pod()).needs_company) hosts.clear();
  for (const auto& [reason, rejected] : verdicts.rejections) {
    if (!reason.lacks_room()) hosts -= rejected;
  }
  hosts -= verdicts.feasible;
  return hosts - view_.cluster().promised();
}

void Preemptor::keep_curable(const Pod& pod, const Verdicts& verdicts, HostSet& hosts) {
  for (const auto& [reason, rejected] : verdicts.rejections) {
    if (reason.lacks_room()) continue;
    HostSet curable = rejected;
    reason.plugin->rule->keep_curable(reason, pod, view_, curable);
    hosts -= rejected - curable;
  }
}

Preemptor::Prospect Preemptor::by_sums(const Filtering& filtering, HostId host, Survey& survey) {
  const std::span<const Resident> lower = residents_.below(filtering.pod().priority, host);
  if (lower.empty()) return survey.useless({});

  // What is to spare of each resource that the node lacks, with all of those pods gone.
  absl::InlinedVector<Amounts::Entry, 4> spare;
  std::vector<Reason> lacks;
  const Profile& profile = filtering.profile();
  profile.for_each_need(view_.cluster(), filtering.pod(), host,
                        [&](const ResourceName& resource, Amount amount) {
                          Sum free = view_.cluster().ledger().free(resource, host);
                          if (amount <= free) return;
                          for (const Resident& resident : lower) {
                            free += resident.share_of(resource);
                          }
                          if (amount > free) {
                            return lacks.push_back(profile.room_rule()->lack_of(resource, amount));
                          }
                          spare.push_back({resource, saturated(free - amount)});
                        });
  if (!lacks.empty()) return survey.useless(std::move(lacks));

  return {.harm = choose_victims(lower, [&](const Resident& resident) {
            for (const auto& [resource, amount] : spare) {
              if (resident.share_of(resource) > amount) return false;
            }
            for (auto& [resource, amount] : spare) amount -= resident.share_of(resource);
            return true;
          })};
}

Preemptor::Prospect Preemptor::by_trial(const Filtering& filtering, HostId host, Survey& survey,
                                        std::vector<PodId>& victims) {
  const std::span<const Resident> lower = residents_.below(filtering.pod().priority, host);
  if (lower.empty()) return survey.useless({});
  View::Overlay overlay(view_, host);
  for (const Resident& resident : lower) overlay.remove(resident.id);
  if (!filtering.passes(overlay, Filtering::Rules::kAll)) {
    return survey.useless(reported(filtering.objections(overlay)));
  }

  std::vector<bool> evicted(lower.size());
  const Harm harm = choose_victims(lower, [&](const Resident& resident) {
    overlay.add(resident.id);
    if (filtering.passes(overlay, Filtering::Rules::kFollowingPods)) return true;
    overlay.remove(resident.id);
    evicted[&resident - lower.data()] = true;
    return false;
  });
  victims.clear();
  for (std::size_t i = 0; i < lower.size(); ++i) {
    if (evicted[i]) victims.push_back(lower[i].id);
  }
  return {.harm = harm};
}

}  // namespace berth::kube
