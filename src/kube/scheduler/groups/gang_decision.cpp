#include "kube/scheduler/groups/gang_decision.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/admission/claims.h"
#include "kube/admission/startup.h"
#include "kube/cluster/pod_claims.h"
#include "kube/scheduler/groups/clearance.h"
#include "kube/scheduler/groups/gang_search.h"

namespace berth::kube {
namespace {

std::string shortfall_of(const Gang& gang, std::int64_t fitting) {
  std::string where;
  if (const Gang::Unit* unit = gang.confined_unit(); unit != nullptr && unit->levels.required) {
    where = fmt::format("{} in one domain of {}", unit == &gang.whole ? "" : ", with each part",
                        unit->levels.labels[*unit->levels.required].str());
  }
  const GroupStanding& standing = gang.standing;
  if (standing.lacking() == 0 && standing.placed != 0) {
    return fmt::format("{} has {}{}, and no more fit.", gang.reference,
                       counted(standing.placed, "pod"), where);
  }
  const std::string fit =
      fmt::format("{}{} fit{}", fitting == 0 ? "none" : fmt::format("only {}", fitting),
                  standing.placed == 0 ? "" : " of the rest", fitting > 1 ? "" : "s");
  const std::int64_t all = standing.placed + gang.whole.need;
  return fmt::format("{} needs {} at once{}{}, and {}.", gang.reference, counted(all, "pod"), where,
                     standing.placed == 0 ? "" : fmt::format(". It has {}", standing.placed), fit);
}

Failure explain_failure(Cluster& cluster, Engine& engine, const Gang& gang, bool is_cut_short) {
  const Cluster::Trial trial(cluster);
  withdraw_nominations(cluster, gang.whole.waiting);
  Plan part(largest_part(cluster, engine, gang, cluster.nodes(), gang.whole.need - 1));
  Failure failure{.untried = shortfall_of(gang, std::ssize(part.placements())),
                  .retry_on = kAnyChange & ~kPodArrived,
                  .lacks_room = true};
  commit(cluster, engine, part);
  std::vector<PodId> left = gang.whole.waiting;
  std::erase_if(left, [&](PodId id) { return !cluster.pod(id).is_waiting(); });
  bool has_reason = false;
  for (const std::vector<PodId>& alike : sort_by_likeness(cluster, left)) {
    const Pod& pod = cluster.pod(alike.front());
    if (engine.config().profile_for(pod)->traits(cluster, pod).gains_by_arrivals()) {
      failure.retry_on = kAnyChange;
    }
    if (has_reason) continue;
    const Decision next =
        engine.decide(alike.front(), {Ask::Otherwise::kExplain, nullptr, /*scores=*/false});
    if (next.fits_now()) continue;
    has_reason = true;
    failure.status = next.status();
    failure.is_error = next.failure->is_error;
    failure.untried +=
        fmt::format(" For {}: {}", part.empty() ? "the first" : "the next", next.message());
  }
  if (is_cut_short) failure.untried += " berth has not tried every way to place them.";
  return failure;
}

bool awaits_victims(const Cluster& cluster, const Gang& gang) {
  const auto is_victim = [&](PodId id) {
    const Pod& pod = cluster.pod(id);
    return pod.is_terminating() && pod.preempted && pod.priority < gang.priority;
  };
  return std::ranges::any_of(gang.whole.waiting, [&](PodId id) {
    const std::optional<HostId> host = cluster.find_node(cluster.pod(id).nominated_node);
    return host && std::ranges::any_of(cluster.pods_on(*host), is_victim);
  });
}

// A member may get a node and not start there, as when another node has its volume.
bool starts_after(Cluster& cluster, Engine& engine, const Gang& gang, const Clearance& clearance) {
  const auto is_doubtful = [&](const Placement& each) {
    return may_not_start(cluster, cluster.pod(each.pod));
  };
  if (clearance.gone.empty() || std::ranges::none_of(clearance.placements, is_doubtful)) {
    return true;
  }
  const Cluster::Trial trial(cluster);
  withdraw_nominations(cluster, gang.whole.waiting);
  for (const PodId id : clearance.gone) {
    cluster.update(id, [](Pod& pod) { pod.phase = Phase::kFailed; });
  }
  Plan plan(clearance.placements);
  if (!commit(cluster, engine, plan)) return false;
  for (const Placement& each : plan.placements()) {
    provision_shared_claims(cluster, cluster.pod(each.pod));
  }
  return std::ranges::none_of(plan.placements(), [&](const Placement& each) {
    return why_not_start(engine.view(), each.pod, each.host).has_value();
  });
}

// As in kube-scheduler, a victim's devices do not count as freed: they go only some time after it.
Plan preempt_for(Cluster& cluster, Engine& engine, const Gang& gang) {
  if (cluster.priorities().empty() || cluster.priorities().begin()->first >= gang.priority) {
    return {};
  }
  const Departures lesser{[&](PodId id) { return cluster.pod(id).priority < gang.priority; }};
  std::optional<Clearance> found =
      find_clearance(cluster, engine, gang, lesser, Weighing::kAsPreemption);
  if (!found || !starts_after(cluster, engine, gang, *found)) return {};
  std::vector<Placement>& placements = found->placements;
  absl::flat_hash_map<HostId, Placement*> first_on;
  for (Placement& each : placements) first_on.try_emplace(each.host, &each);
  for (const PodId victim : found->gone) {
    first_on.try_emplace(*cluster.host_of(victim), &placements.front())
        .first->second->victims.push_back(victim);
  }
  return Plan(placements);
}

// A group that cannot start holds no devices, which an earlier attempt may have left a member.
std::vector<Reservation> idle_claims(const Cluster& cluster, const Pod& pod) {
  std::vector<Reservation> releases;
  if (pod.spec->resource_claims.empty()) return releases;
  for (const ResourceClaim* claim : find_claims(cluster.catalog(), pod).claims) {
    const bool is_own = claim->owner && claim->has_no_consumer_but(pod);
    if (claim->allocation && is_own) releases.push_back({*claim, claim->deallocated()});
  }
  return releases;
}

}  // namespace

std::vector<PodId> GangDecision::victims() const {
  std::vector<PodId> all;
  for (const Placement& each : plan.placements()) {
    std::ranges::copy(each.victims, std::back_inserter(all));
  }
  return all;
}

GangDecision decide_gang(Cluster& cluster, Engine& engine, const Gang& gang, const Ask& ask) {
  if (gang.fault) return {.failure = gang.fault};
  if (gang.whole.waiting.empty()) return {.failure = std::make_shared<const Failure>()};
  const GangSearch found = search_gang(cluster, engine, gang, Extent::kAllThatFit, ask);
  if (found) return {Plan(found.placements)};
  if (ask.otherwise == Ask::Otherwise::kGiveUp || ask.within != nullptr) {
    return {.failure = std::make_shared<const Failure>()};
  }
  Failure failure = explain_failure(cluster, engine, gang, found.is_cut_short);
  GangDecision decision;
  if (ask.otherwise == Ask::Otherwise::kPreempt && gang.may_preempt) {
    failure.keeps_nomination = awaits_victims(cluster, gang);
    if (!failure.keeps_nomination) decision.plan = preempt_for(cluster, engine, gang);
    // A search among fewer nodes may succeed where the first has given up.
    if (!decision.plan.empty() && decision.victims().empty()) return decision;
  }
  decision.failure = std::make_shared<const Failure>(std::move(failure));
  return decision;
}

std::vector<Decision> by_member(const Cluster& cluster, const Gang& gang,
                                const GangDecision& decision) {
  absl::flat_hash_map<PodId, const Placement*> placement_of;
  for (const Placement& each : decision.plan.placements()) placement_of[each.pod] = &each;
  std::vector<Decision> decisions;
  for (const PodId id : gang.whole.waiting) {
    Decision& own = decisions.emplace_back(Decision{.failure = decision.failure});
    if (const auto found = placement_of.find(id); found != placement_of.end()) {
      own.plan = Plan({found->second, 1});
    }
    if (!decision.plan.empty() || decision.failure->keeps_nomination) continue;
    if (std::vector<Reservation> releases = idle_claims(cluster, cluster.pod(id));
        !releases.empty()) {
      Failure failure = *decision.failure;
      failure.releases = std::move(releases);
      own.failure = std::make_shared<const Failure>(std::move(failure));
    }
  }
  return decisions;
}

Decision as_seen_by(PodId id, const Gang& gang, const GangDecision& decision) {
  if (decision.plan.empty()) return {.failure = decision.failure};
  const std::span<const Placement> placements = decision.plan.placements();
  if (const auto found = std::ranges::find(placements, id, &Placement::pod);
      found != placements.end()) {
    Placement own = *found;
    own.victims = decision.victims();
    return {Plan({&own, 1}), decision.failure};
  }
  return {.failure = std::make_shared<const Failure>(Failure{
              .untried = gang.reference + " starts without it, and then has no room for it."})};
}

Decision decide_in_group(Cluster& cluster, Engine& engine, PodId id, const Ask& ask) {
  const Pod& pod = cluster.pod(id);
  if (!depends_on_group(cluster, pod) || engine.screen(pod)) return engine.decide(id, ask);
  const Gang gang = gather_gang(engine, pod.group_id());
  return as_seen_by(id, gang, decide_gang(cluster, engine, gang, ask));
}

std::vector<Placement> largest_part(Cluster& cluster, Engine& engine, const Gang& gang,
                                    const HostSet& hosts, std::int64_t most) {
  const Slots slots(engine, gang.whole.waiting, hosts);
  const Domains domains = open_domains(engine.view(), gang.whole, slots.usable());
  std::int64_t bound = 0;
  for (std::size_t i = 0; i < domains.size(); ++i) {
    bound = std::max(bound, slots.most_in(domains[i]));
  }
  std::vector<Placement> best;
  // The bound is mostly right.
  for (std::int64_t limit = std::min(bound, most), count = limit; count > std::ssize(best);
       count = (std::ssize(best) + limit + 1) / 2) {
    GangSearch found = search_gang(cluster, engine, gang.relaxed(count), Extent::kNeeded,
                                   {.within = &hosts, .scores = false});
    if (found) {
      best = std::move(found.placements);
    } else {
      limit = count - 1;
    }
  }
  return best;
}

}  // namespace berth::kube
