#include "kube/scheduler/preemption.h"

#include <algorithm>

namespace berth::kube {
namespace {

const std::string kNoVictims = "No preemption victims found for incoming pod";

}  // namespace

Preemptor::Prospect Preemptor::Survey::useless(std::vector<std::string> texts) {
  const auto found = std::ranges::find(excuses, texts);
  const auto position = static_cast<std::uint32_t>(found - excuses.begin());
  if (found == excuses.end()) excuses.push_back(std::move(texts));
  return {.excuse = position};
}

Preemption Preemptor::find(const Filtering& filtering, const Verdicts& verdicts,
                           const Diagnosis& diagnosis, bool thorough) {
  const Pod& pod = filtering.pod();
  const Cluster& cluster = view_.cluster();
  if (std::optional<std::string> why = ineligibility(pod, diagnosis)) {
    return {.excuse = *why, .is_ineligible = true};
  }
  ReasonCounts excuses;
  excuses.add("Preemption is not helpful for scheduling",
              cluster.node_count() - diagnosis.curable.size());
  if (cluster.priorities().empty() || cluster.priorities().begin()->first >= pod.priority) {
    excuses.add(kNoVictims, diagnosis.curable.size());
    return {.excuse = excuses.sentence(cluster.node_count())};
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

  const HostSet simple = thorough ? HostSet(diagnosis.curable.room())
                                  : lacking_only_room(pod, verdicts, diagnosis.curable);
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
  if (!thorough) keep_blocked_from_within(pod, verdicts, hopeful);
  for (const HostId host : hopeful) {
    const std::span<const Resident> lower = residents_.below(pod.priority, host);
    if (!thorough && best && (lower.empty() || *best < std::pair(least_harm(lower), host))) {
      continue;
    }
    consider(by_trial(filtering, host, survey, result.victims), host);
  }
  if (best) {
    by_trial(filtering, *(result.host = best->second), survey, result.victims);
    return result;
  }

  // The other nodes are beyond help, but the message must say why.
  for (const HostId host : diagnosis.curable - simple - hopeful) {
    consider(by_trial(filtering, host, survey, result.victims), host);
  }
  for (std::size_t i = 0; i < uses.size(); ++i) {
    for (const std::string& text : survey.excuses[i]) excuses.add(text, uses[i]);
  }
  return {.excuse = excuses.sentence(cluster.node_count())};
}

std::optional<std::string> Preemptor::ineligibility(const Pod& pod,
                                                    const Diagnosis& diagnosis) const {
  if (!pod.may_preempt) return "not eligible due to preemptionPolicy=Never.";
  const Cluster& cluster = view_.cluster();
  const std::optional<HostId> nominated = cluster.find_node(pod.nominated_node);
  if (nominated && diagnosis.curable.contains(*nominated) &&
      std::ranges::any_of(cluster.pods_on(*nominated), [&](PodId id) {
        const Pod& other = cluster.pod(id);
        return other.priority < pod.priority && other.is_terminating() && other.preempted;
      })) {
    return "not eligible due to a terminating pod on the nominated node.";
  }
  return std::nullopt;
}

Preemptor::Survey& Preemptor::survey_for(const Filtering& filtering) {
  constexpr std::size_t kMostProspects = std::size_t{1} << 20;
  const std::size_t room = view_.sets().room();
  if (surveys_.size() > 1 + kMostProspects / room) surveys_.clear();
  Survey& survey = surveys_[{&filtering.profile(), filtering.pod().footprint().requests,
                             filtering.pod().priority}];
  survey.prospects.resize(room);
  return survey;
}

// Taking pods away breaks no rule that holds with them all, but for a required affinity.
HostSet Preemptor::lacking_only_room(const Pod& pod, const Verdicts& verdicts,
                                     HostSet hosts) const {
  if (std::ranges::count(*pod.spec->pod_affinity, AffinityTerm::Kind::kRequired,
                         &AffinityTerm::kind) != 0) {
    hosts.clear();
  }
  for (const auto& [reason, rejected] : verdicts.rejections) {
    if (reason.cause != Cause::kInsufficient) hosts -= rejected;
  }
  return hosts - view_.cluster().promised();
}

// A whole zone may be closed by pods that are on a few of its nodes. Only there can evictions open
// it.
void Preemptor::keep_blocked_from_within(const Pod& pod, const Verdicts& verdicts, HostSet& hosts) {
  for (const auto& [reason, rejected] : verdicts.rejections) {
    const bool spreads = reason.cause == Cause::kSpreadSkew && !pod.spec->spread.empty();
    if (!spreads && reason.cause != Cause::kPodAntiAffinity) continue;
    const Interned<PodQuery>& query = spreads ? pod.spec->spread->hard.list[reason.which].query
                                              : (*pod.spec->pod_affinity)[reason.which].query;
    if (query->namespace_selector) continue;
    HostSet without_blockers = rejected;
    view_.pods().count(query, view_.nodes().each_host()).remove_above(0, without_blockers);
    hosts -= without_blockers;
  }
}

Preemptor::Prospect Preemptor::by_sums(const Filtering& filtering, HostId host, Survey& survey) {
  const std::span<const Resident> lower = residents_.below(filtering.pod().priority, host);
  if (lower.empty()) return survey.useless({kNoVictims});

  // What is to spare of each resource that the node lacks, with all of those pods gone.
  absl::InlinedVector<Amounts::Entry, 4> spare;
  std::vector<std::string> texts;
  const auto reckon = [&](const ResourceName& resource, Amount amount) {
    Sum free = view_.cluster().ledger().free(resource, host);
    if (amount <= free || !filtering.profile().checks(resource)) return;
    for (const Resident& resident : lower) free += resident.share_of(resource);
    if (amount > free) return texts.push_back(Reason{Cause::kInsufficient, resource}.text());
    spare.push_back({resource, saturated(free - amount)});
  };
  reckon(kPods, 1);
  for (const auto& [resource, amount] : filtering.pod().footprint().requests) {
    reckon(resource, amount);
  }
  if (!texts.empty()) return survey.useless(std::move(texts));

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
  if (lower.empty()) return survey.useless({kNoVictims});
  View::Overlay overlay(view_, host);
  for (const Resident& resident : lower) overlay.remove(resident.id);
  if (!filtering.passes(overlay, Filtering::Rules::kAll)) {
    std::vector<std::string> texts;
    for (const Reason& reason : reported(filtering.objections(overlay))) {
      texts.push_back(reason.text());
    }
    return survey.useless(std::move(texts));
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
