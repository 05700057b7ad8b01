#include "kube/scheduler/preemption.h"

#include <algorithm>
#include <limits>

#include "kube/cluster/budgets.h"

namespace berth::kube {
namespace {

constexpr std::string_view kNoVictims = "No preemption victims found for incoming pod";

// A pod that has not started is the youngest.
std::int64_t age_of(const Pod& pod) {
  return pod.started ? -static_cast<std::int64_t>(*pod.started)
                     : std::numeric_limits<std::int64_t>::min();
}

// Never negative, so that a further victim never looks like less harm.
std::int64_t weight_of(Priority priority) {
  return static_cast<std::int64_t>(priority) + (std::int64_t{1} << 31);
}

void sort_by_importance(const Cluster& cluster, std::vector<PodId>& pods) {
  std::ranges::sort(pods, [&](PodId a, PodId b) {
    const Pod& one = cluster.pod(a);
    const Pod& other = cluster.pod(b);
    return std::tuple(other.priority, age_of(other), a) < std::tuple(one.priority, age_of(one), b);
  });
}

Amount share_of(const Pod& pod, ResourceId resource) {
  return resource == kPods ? 1 : pod.footprint().requests[resource];
}

// Whether a node that lacks room even without its victims is reported for just that.
bool reports_resources_first(const Profile& profile, const Pod& pod) {
  for (const Profile::Filter& filter : profile.filters()) {
    if (filter.plugin == Plugin::kNodeResourcesFit) return true;
    const bool idle = filter.plugin == Plugin::kNodePorts && pod.spec->host_ports.empty();
    if (filter.follows_pods && !idle) break;
  }
  return false;
}

}  // namespace

std::uint32_t Preemptor::Survey::excuse_for(std::vector<std::string> texts) {
  const auto found = std::ranges::find(excuses, texts);
  const auto position = static_cast<std::uint32_t>(found - excuses.begin());
  if (found == excuses.end()) excuses.push_back(std::move(texts));
  return position;
}

Preemption Preemptor::find(const Filtering& filtering, const Diagnosis& diagnosis, bool thorough) {
  using enum Prospect::State;
  const Pod& pod = filtering.pod();
  if (std::optional<std::string> why = ineligibility(pod, diagnosis)) return {.excuse = *why};
  if (const auto& running = view_.cluster().priorities();
      running.empty() || running.begin()->first >= pod.priority) {
    return {.excuse = excuse({}, diagnosis.curable)};
  }
  follow_changes();
  Survey once;
  const bool is_local = !depends_on_other_nodes(filtering);
  Survey& survey = thorough || !Likeness::describes(pod) ? once : survey_for(pod, is_local);
  survey.prospects.resize(changed_.size());
  const std::uint64_t tried_as_of = is_local ? revision_ + 1 : 0;

  std::optional<std::pair<Harm, HostId>> best;
  std::vector<std::pair<Harm, HostId>> untried;
  const auto consider = [&](const std::pair<Harm, HostId>& tried) {
    if (!best || tried < *best) best = tried;
  };
  for (const HostId host : diagnosis.curable) {
    Prospect& prospect = survey.prospects[index(host)];
    if (thorough) {
      prospect.harm.broken_budgets = -1;
    } else if (prospect.as_of < changed_[index(host)]) {
      prospect = bound(filtering, host, survey);
    }
    if (prospect.state == kUsable) consider({prospect.harm, host});
    if (prospect.state == kBounded) untried.emplace_back(prospect.harm, host);
  }

  Preemption result;
  const auto try_node = [&](HostId host) {
    Prospect& prospect = survey.prospects[index(host)] =
        attempt(filtering, host, survey, result.victims);
    prospect.as_of = tried_as_of;
    if (prospect.state == kUsable) consider({prospect.harm, host});
  };
  if (!untried.empty()) std::swap(untried.front(), *std::ranges::min_element(untried));
  for (const auto& candidate : untried) {
    if (!best || candidate < *best) try_node(candidate.second);
  }
  if (!best) return {.excuse = excuse(survey, diagnosis.curable)};
  result.host = best->second;
  try_node(best->second);
  return result;
}

void Preemptor::follow_changes() {
  const Cluster& cluster = view_.cluster();
  const auto changes = cluster.changes_since(std::exchange(revision_, cluster.revision()));
  if (!changes || changed_.size() != cluster.ledger().room()) {
    changed_.assign(cluster.ledger().room(), revision_ + 1);
    return;
  }
  for (const Cluster::Change& change : *changes) changed_[index(change.host)] = revision_ + 1;
}

Preemptor::Survey& Preemptor::survey_for(const Pod& pod, bool keep_trials) {
  constexpr std::size_t kMostProspects = std::size_t{1} << 20;
  if (surveys_.size() > 1 + kMostProspects / changed_.size()) surveys_.clear();
  Survey& survey = surveys_[Likeness(pod)];
  const Catalog& catalog = view_.catalog();
  const std::uint64_t edition =
      catalog.revision<DisruptionBudget>() + catalog.revision<Namespace>();
  if (std::exchange(survey.catalog_edition, edition) != edition || !keep_trials) {
    for (Prospect& prospect : survey.prospects) {
      if (prospect.tried) prospect.as_of = 0;
    }
  }
  return survey;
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

bool Preemptor::depends_on_other_nodes(const Filtering& filtering) {
  const PodSpec& spec = *filtering.pod().spec;
  const std::optional<Spread>& defaults = filtering.profile().settings().spread.defaults;
  bool depends = !spec.spread->hard.list.empty() || (defaults && !defaults->hard.list.empty());
  for (const AffinityTerm& term : *spec.pod_affinity) {
    depends = depends || term.kind == AffinityTerm::Kind::kRequired ||
              (term.kind == AffinityTerm::Kind::kForbidden &&
               !view_.nodes().topology(term.topology_key).all_single());
  }
  view_.pods().for_each_term_about(filtering.pod(), [&](const PodIndex::Carriers& carriers) {
    depends = depends || (carriers.kind == AffinityTerm::Kind::kForbidden &&
                          !carriers.counts.groups().all_single());
  });
  return depends;
}

std::vector<PodId> Preemptor::lower_pods(const Pod& pod, HostId host) const {
  std::vector<PodId> lower;
  for (const PodId id : view_.cluster().pods_on(host)) {
    if (view_.cluster().pod(id).priority < pod.priority) lower.push_back(id);
  }
  sort_by_importance(view_.cluster(), lower);
  return lower;
}

// No set of victims does less harm than this.
Preemptor::Prospect Preemptor::bound(const Filtering& filtering, HostId host,
                                     Survey& survey) const {
  const Cluster& cluster = view_.cluster();
  const Pod& pod = filtering.pod();
  const std::vector<PodId> lower = lower_pods(pod, host);
  const auto useless = [&](std::vector<std::string> texts) {
    return Prospect{revision_ + 1, Prospect::State::kUseless, false,
                    survey.excuse_for(std::move(texts))};
  };
  if (lower.empty()) return useless({std::string(kNoVictims)});

  Amounts lacking;
  std::vector<std::string> beyond_reach;
  const Priority lowest = cluster.pod(lower.back()).priority;
  Priority highest = lowest;
  const auto reckon = [&](ResourceId resource, Amount amount) {
    const Amount free = cluster.ledger().free(resource, host);
    if (amount <= free || !filtering.profile().checks(resource)) return;
    Amount left = lacking.at(resource) = checked_sum(amount, -free);
    for (auto id = lower.rbegin(); id != lower.rend() && left > 0; ++id) {
      left -= share_of(cluster.pod(*id), resource);
      highest = std::max(highest, cluster.pod(*id).priority);
    }
    if (left > 0) beyond_reach.push_back(Reason{Cause::kInsufficient, resource}.text());
  };
  reckon(kPods, 1);
  for (const auto& [resource, amount] : pod.footprint().requests) reckon(resource, amount);
  if (!beyond_reach.empty()) {
    if (reports_resources_first(filtering.profile(), pod) && !cluster.promised().contains(host)) {
      return useless(std::move(beyond_reach));
    }
    return {.as_of = revision_ + 1, .harm = {std::numeric_limits<std::int32_t>::max()}};
  }

  // With a victim above `highest` the harm is greater anyway, so the rest goes by those up to it.
  Harm harm{.highest = highest, .victims = 1, .age = std::numeric_limits<std::int64_t>::max()};
  Amounts largest;
  for (const PodId id : lower) {
    const Pod& other = cluster.pod(id);
    if (other.priority == highest) harm.age = std::min(harm.age, age_of(other));
    if (other.priority > highest) continue;
    for (const auto& [resource, amount] : lacking) {
      largest.at(resource) = std::max(largest[resource], share_of(other, resource));
    }
  }
  for (const auto& [resource, amount] : lacking) {
    harm.victims =
        std::max(harm.victims, static_cast<std::int32_t>((amount - 1) / largest[resource] + 1));
  }
  harm.priority_sum = weight_of(highest) + (harm.victims - 1) * weight_of(lowest);
  return {.as_of = revision_ + 1, .harm = harm};
}

// Takes every pod of lower priority away, then gives back each that the pod still fits beside.
Preemptor::Prospect Preemptor::attempt(const Filtering& filtering, HostId host, Survey& survey,
                                       std::vector<PodId>& victims) {
  const Cluster& cluster = view_.cluster();
  std::vector<PodId> lower = lower_pods(filtering.pod(), host);
  View::Overlay overlay(view_, host);
  for (const PodId id : lower) overlay.remove(id);

  std::vector<std::string> texts;
  if (lower.empty()) {
    texts.emplace_back(kNoVictims);
  } else if (!filtering.passes(overlay, Filtering::Rules::kAll)) {
    for (const Reason& reason : reported(filtering.objections(overlay)))
      texts.push_back(reason.text());
  }
  if (!texts.empty())
    return {0, Prospect::State::kUseless, true, survey.excuse_for(std::move(texts))};

  const std::size_t protected_pods = put_protected_first(lower);
  Harm harm;
  victims.clear();
  for (std::size_t i = 0; i < lower.size(); ++i) {
    overlay.add(lower[i]);
    if (filtering.passes(overlay, Filtering::Rules::kFollowingPods)) continue;
    overlay.remove(lower[i]);
    victims.push_back(lower[i]);
    harm.priority_sum += weight_of(cluster.pod(lower[i]).priority);
    if (i < protected_pods) ++harm.broken_budgets;
  }
  // The node was turned down with all its pods, so there is a victim.
  sort_by_importance(cluster, victims);
  harm.victims = static_cast<std::int32_t>(victims.size());
  harm.highest = cluster.pod(victims.front()).priority;
  harm.age = age_of(cluster.pod(victims.front()));
  return {0, Prospect::State::kUsable, true, 0, harm};
}

// Those whose eviction, after that of the pods before them, would break a budget. Returns how many.
std::size_t Preemptor::put_protected_first(std::vector<PodId>& pods) {
  if (view_.catalog().all<DisruptionBudget>().empty()) return 0;
  absl::flat_hash_map<const DisruptionBudget*, std::int64_t> evicted;
  std::vector<PodId> guarded;
  std::vector<PodId> others;
  for (const PodId id : pods) {
    const Pod& pod = view_.cluster().pod(id);
    bool breaks = false;
    for (const auto& [name, budget] : view_.catalog().in<DisruptionBudget>(pod.ns)) {
      if (guards_from_preemption(budget, pod) && ++evicted[&budget] > budget.allowed.value_or(0)) {
        breaks = true;
      }
    }
    (breaks ? guarded : others).push_back(id);
  }
  std::ranges::copy(others, std::ranges::copy(guarded, pods.begin()).out);
  return guarded.size();
}

std::string Preemptor::excuse(const Survey& survey, const HostSet& curable) const {
  const std::size_t nodes = view_.cluster().node_count();
  const std::size_t hopeful = curable.size();
  ReasonCounts counts;
  counts.add("Preemption is not helpful for scheduling", nodes - hopeful);
  if (survey.prospects.empty()) {
    counts.add(std::string(kNoVictims), hopeful);
    return counts.sentence(nodes);
  }
  std::vector<std::size_t> uses(survey.excuses.size());
  for (const HostId host : curable) ++uses[survey.prospects[index(host)].excuse];
  for (std::size_t i = 0; i < uses.size(); ++i) {
    for (const std::string& text : survey.excuses[i]) counts.add(text, uses[i]);
  }
  return counts.sentence(nodes);
}

}  // namespace berth::kube
