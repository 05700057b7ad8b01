#include "kube/scheduler/filtering.h"

#include <algorithm>

#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

// Calls `attempt` with the pods added to the overlay.
template <typename Attempt>
auto with_pods(View::Overlay& overlay, const std::vector<PodId>& pods, Attempt attempt) {
  for (const PodId id : pods) overlay.add(id);
  auto result = attempt();
  for (const PodId id : pods) overlay.remove(id);
  return result;
}

bool includes(Filtering::Rules rules, Depends depends) {
  using enum Depends;
  if (rules == Filtering::Rules::kUncached) return depends == kOnObjects || depends == kOnPods;
  return rules == Filtering::Rules::kAll || depends == kOnRoom || depends == kOnPods;
}

}  // namespace

std::vector<Reason> Verdicts::reasons_for(HostId host) const {
  if (const auto found = with_nominees.find(host); found != with_nominees.end()) {
    return found->second;
  }
  std::vector<Reason> reasons;
  for (const Rejection& rejection : rejections) {
    if (rejection.hosts.contains(host)) reasons.push_back(rejection.reason);
  }
  for (const auto& [worded, hosts] : wordings) {
    if (hosts.contains(host)) *std::ranges::find(reasons, worded.plugin, &Reason::plugin) = worded;
  }
  return reasons;
}

std::vector<Reason> reported(const std::vector<Reason>& reasons) {
  std::vector<Reason> kept;
  for (const Reason& reason : reasons) {
    if (!kept.empty() && !is_reported_with(kept.front(), reason)) continue;
    // A pod lacks each resource at most once, and may lack thousands.
    if (reason.lacks_room() || std::ranges::count(kept, reason.cause, &Reason::cause) == 0) {
      kept.push_back(reason);
    }
  }
  return kept;
}

void Filtering::run(Candidates& candidates, Rules rules) const {
  const SetPool::Loan loan(view_.sets());
  if (rules != Rules::kFollowingPods) {
    for (const Plugin* plugin : profile_.prefilters()) {
      candidates.hand_to(*plugin, /*is_prefilter=*/true);
      plugin->rule->prefilter(pod_, view_, candidates);
    }
  }
  // A column leaves out the resources that some nodes leave to devices.
  const bool rechecks_room =
      rules == Rules::kUncached && !resources_from_devices(view_.cluster(), pod_).empty();
  for (const Plugin* plugin : profile_.filters()) {
    const Depends depends = plugin->info->depends;
    const bool is_due = includes(rules, depends) || (rechecks_room && depends == Depends::kOnRoom);
    if (!is_due) continue;
    candidates.hand_to(*plugin, /*is_prefilter=*/false);
    plugin->rule->filter(pod_, view_, candidates);
  }
}

void Filtering::narrow_by(HostSet& hosts,
                          const std::function<bool(const Plugin&)>& is_chosen) const {
  const SetPool::Loan loan(view_.sets());
  Candidates candidates(hosts);
  for (const Plugin* plugin : profile_.filters()) {
    candidates.hand_to(*plugin, /*is_prefilter=*/false);
    if (is_chosen(*plugin)) plugin->rule->filter(pod_, view_, candidates);
  }
}

void Filtering::keep_tolerated(HostSet& hosts) const {
  narrow_by(hosts,
            [](const Plugin& each) { return each.info->depends == Depends::kOnTolerations; });
}

void Filtering::narrow(HostSet& hosts, Rules rules) const {
  Candidates candidates(hosts);
  run(candidates, rules);
  if (!view_.cluster().any_promised()) return;
  for (const HostId host : view_.cluster().promised()) {
    if (!hosts.contains(host)) continue;
    View::Overlay overlay(view_, host);
    if (!passes(overlay, Rules::kFollowingPods)) hosts.erase(host);
  }
}

Verdicts Filtering::judge() const {
  const HostSet& nodes = view_.cluster().nodes();
  Verdicts verdicts{.feasible = nodes};
  Candidates candidates(verdicts.feasible, nodes, verdicts.rejections, way_);
  run(candidates, Rules::kAll);
  verdicts.refusal = candidates.refusal();
  verdicts.wordings = candidates.take_wordings();
  for (const HostId host : view_.cluster().promised()) {
    const std::vector<PodId> rivals = rivals_on(host);
    if (rivals.empty() || !nodes.contains(host)) continue;
    View::Overlay overlay(view_, host);
    std::vector<Reason> reasons = with_pods(overlay, rivals, [&] { return reasons_on(host); });
    if (reasons.empty()) continue;
    verdicts.feasible.erase(host);
    verdicts.with_nominees[host] = std::move(reasons);
  }
  return verdicts;
}

// A pod must fit with the rivals, who may take its room, and without them, who may never come.
bool Filtering::passes(View::Overlay& overlay, Rules rules) const {
  const auto attempt = [&] {
    const SetPool::Loan loan(view_.sets());
    HostSet& only = view_.sets().empty();
    only.insert(overlay.host());
    Candidates candidates(only, Way::kPlain);
    run(candidates, rules);
    return only.contains(overlay.host());
  };
  const std::vector<PodId> rivals = rivals_on(overlay.host());
  return (rivals.empty() || with_pods(overlay, rivals, attempt)) && attempt();
}

std::vector<Reason> Filtering::objections(View::Overlay& overlay) const {
  const auto attempt = [&] { return reasons_on(overlay.host()); };
  const std::vector<PodId> rivals = rivals_on(overlay.host());
  std::vector<Reason> reasons = with_pods(overlay, rivals, attempt);
  return reasons.empty() && !rivals.empty() ? attempt() : reasons;
}

std::vector<Reason> Filtering::reasons_on(HostId host) const {
  const SetPool::Loan loan(view_.sets());
  HostSet& only = view_.sets().empty();
  only.insert(host);
  Verdicts verdicts;
  Candidates candidates(view_.sets().copy(only), only, verdicts.rejections, Way::kPlain);
  run(candidates, Rules::kAll);
  verdicts.wordings = candidates.take_wordings();
  return verdicts.reasons_for(host);
}

std::vector<PodId> Filtering::rivals_on(HostId host) const {
  std::vector<PodId> rivals;
  for (const PodId id : view_.cluster().nominees_on(host)) {
    const Pod& other = view_.cluster().pod(id);
    if (other.priority >= pod_.priority && (other.ns != pod_.ns || other.name != pod_.name)) {
      rivals.push_back(id);
    }
  }
  return rivals;
}

}  // namespace berth::kube
