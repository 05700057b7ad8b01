#include "kube/analysis/replay.h"

#include <algorithm>

#include "kube/admission/device_claims.h"
#include "kube/admission/replicator.h"
#include "kube/analysis/claim_renewal.h"
#include "kube/analysis/fate.h"
#include "kube/analysis/manifest.h"
#include "kube/analysis/moves.h"
#include "kube/scheduler/driver.h"
#include "kube/scheduler/groups/gang_decision.h"
#include "kube/scheduler/groups/gang_search.h"

namespace berth::kube {

void apply(Cluster& cluster, const Cure& cure) {
  for (const auto& [host, node] : cure.nodes) cluster.put(node);
  for (const Object& object : cure.objects) cluster.put(object);
}

Replay::Replay(Scenario& scenario, const Replicas& replicas, PodTemplate stated)
    : scenario_(scenario),
      cluster_(scenario.cluster()),
      replicas_(replicas),
      stated_(std::move(stated)),
      server_(cluster_) {
  server_.learn_from_pods();
  std::optional<std::size_t> place;
  for (const PodId id : scenario.arrivals().waiting) {
    const Pod& pod = cluster_.pod(id);
    if (!std::ranges::binary_search(replicas.pods, id)) {
      if (pod.is_waiting() && pod.spec->gates.empty()) rivals_.push_back(id);
      continue;
    }
    place = place.value_or(rivals_.size());
    keeps_place_ = pod.origin == Origin::kWorkload || replicas.kind == "Pod";
  }
  place_ = place.value_or(rivals_.size());
  if (rivals_.size() > kMostRivals) shorten_queue();

  for (const Outcome& outcome : scenario.arrivals().settled) {
    if (outcome.status != Status::kRefused || cluster_.pod(outcome.pod).ns != replicas.name.ns) {
      continue;
    }
    if (std::ranges::binary_search(replicas.pods, outcome.pod) || refused_.size() == kMostRivals) {
      break;
    }
    refused_.push_back(outcome.pod);
  }
}

// Of those that come first, the ones that find no node may yet take the room that a fix frees.
void Replay::shorten_queue() {
  const auto own = queue_rank(cluster_.pod(replicas_.pods.back()));
  std::vector<PodId> ahead;
  for (std::size_t i = 0; i < rivals_.size(); ++i) {
    const auto rank = queue_rank(cluster_.pod(rivals_[i]));
    if (rank < own || (rank == own && i < place_)) ahead.push_back(rivals_[i]);
  }
  schedule(cluster_, scenario_.engine(), ahead);
  std::erase_if(ahead, [&](PodId id) { return !cluster_.pod(id).is_waiting(); });
  ahead.resize(std::min(ahead.size(), kMostRivals));
  rivals_ = std::move(ahead);
  place_ = rivals_.size();
}

std::optional<Replay::Result> Replay::run(const Fix& fix) {
  apply(cluster_, fix);
  for (const PodId id : fix.awaited) remove_pod(cluster_, id);
  // The server's accounts hold the limits that the quotas had when it was made.
  const bool changes_quota = std::ranges::any_of(
      fix.objects, [](const Object& each) { return std::holds_alternative<ResourceQuota>(each); });
  std::optional<ApiServer> fresh;
  if (changes_quota) fresh.emplace(cluster_).learn_from_pods();
  ApiServer& server = fresh ? *fresh : server_;

  Result result{.pods = replicas_.pods};
  const bool is_replaced = fix.edited != stated_ || fix.changes_claim_template();
  if (is_replaced) {
    for (const PodId id : result.pods) {
      if (cluster_.pod(id).phase != Phase::kNew) {
        server.quotas().release(cluster_.pod(id), cluster_);
      }
      if (!replicas_.has_template()) remake(id, fix.edited);
    }
    if (replicas_.has_template()) result.pods = stamp(fix.edited);
  }
  if (!make_moves(cluster_, scenario_.engine(), fix.moves)) return std::nullopt;
  Arrivals arrivals;
  for (const PodId id : refused_) arrive(cluster_, server, id, arrivals);
  for (const PodId id : result.pods) {
    if (cluster_.pod(id).phase == Phase::kNew) admit(id, server, arrivals);
  }

  std::vector<PodId> restrained;
  std::ranges::copy_if(result.pods, std::back_inserter(restrained), [&](PodId id) {
    return !fix.preempts && cluster_.pod(id).is_waiting() && cluster_.pod(id).may_preempt;
  });
  for (const PodId id : restrained) cluster_.update(id, [](Pod& pod) { pod.may_preempt = false; });
  std::vector<Outcome> outcomes = schedule_in_turn(result.pods, is_replaced);
  std::vector<Outcome> fates = fates_of(scenario_, result.pods, outcomes);
  seat_part_of_group(fates);
  for (const PodId id : restrained) {
    if (cluster_.pod(id).is_waiting()) {
      cluster_.update(id, [](Pod& pod) { pod.may_preempt = true; });
    }
  }
  for (const Outcome& fate : fates) {
    if (!fate.runs()) result.stuck.push_back(fate.pod);
  }
  std::ranges::sort(result.pods);
  const auto is_own = [&](PodId id) { return std::ranges::binary_search(result.pods, id); };
  outcomes.insert(outcomes.end(), arrivals.settled.begin(), arrivals.settled.end());
  for (const Outcome& outcome : outcomes) {
    result.is_disrupted = result.is_disrupted || std::ranges::any_of(outcome.victims, is_own);
    if (!is_own(outcome.pod)) continue;
    result.victims.insert(result.victims.end(), outcome.victims.begin(), outcome.victims.end());
  }
  return result;
}

// A group that cannot start has taken nothing. With all of it placed that fits, the books show what
// the rest lack, as they do for other replicas. Those that it places leave `fates`.
void Replay::seat_part_of_group(std::vector<Outcome>& fates) {
  const auto stuck = std::ranges::find_if(fates, [&](const Outcome& fate) {
    const Pod& pod = cluster_.pod(fate.pod);
    return fate.status == Status::kUnschedulable && pod.is_waiting() &&
           depends_on_group(cluster_, pod);
  });
  if (stuck == fates.end()) return;
  Engine& engine = scenario_.engine();
  const Gang gang = gather_gang(engine, cluster_.pod(stuck->pod).group_id());
  if (gang.fault || gang.whole.need < 2) return;
  withdraw_nominations(cluster_, gang.whole.waiting);
  Plan part(largest_part(cluster_, engine, gang, cluster_.nodes(), gang.whole.need - 1));
  const auto is_left = [&](const Outcome& fate) {
    return !fate.runs() && std::ranges::count(part.placements(), fate.pod, &Placement::pod) == 0;
  };
  if (std::ranges::none_of(fates, is_left) || !commit(cluster_, engine, part)) return;
  std::erase_if(fates,
                [&](const Outcome& fate) { return !fate.host && cluster_.host_of(fate.pod); });
}

// In place of the replicas, makes those of a new revision.
std::vector<PodId> Replay::stamp(const PodTemplate& edited) {
  Workload next = *replicas_.workload;
  next.pod = edited;
  for (const PodId id : replicas_.pods) remove_pod(cluster_, id);
  Replicator replicator(cluster_, next, nullptr);
  std::vector<PodId> made;
  if (next.kind == WorkloadKind::kDaemonSet) {
    for (const HostId host : cluster_.nodes()) {
      const Node& node = cluster_.node(host);
      if (replicator.wants(node)) made.push_back(cluster_.put(replicator.for_node(node)));
    }
    return made;
  }
  // A rollout that is under way needs room for its surge too.
  const std::int64_t count = std::max<std::int64_t>(next.replicas, std::ssize(replicas_.pods));
  for (std::int64_t i = 0; i < count; ++i) {
    made.push_back(cluster_.put(next.kind == WorkloadKind::kStatefulSet
                                    ? replicator.with_ordinal(next.first_ordinal + i)
                                    : replicator.next()));
  }
  return made;
}

// Without a template, each pod is the model for its own replacement.
void Replay::remake(PodId id, const PodTemplate& edited) {
  const bool is_alone = replicas_.kind == "Pod";
  forget_claims(cluster_, id);
  if (!is_alone && cluster_.pod(id).holds_room()) evict(cluster_, id);
  cluster_.update(id, [&](Pod& pod) {
    const PodTemplate changed = carry_edits(stated_, edited, as_template(pod));
    pod.labels = changed.labels;
    pod.spec = changed.spec;
    pod.node = is_alone ? edited.node : Symbol();
    pod.nominated_node = {};
    pod.failure = {};
    pod.deadline.reset();
    pod.phase = Phase::kNew;
    if (!is_alone) pod.created.reset();
  });
}

// A stored pod states its priority, and the input may lack the class that gave it.
void Replay::admit(PodId id, ApiServer& server, Arrivals& arrivals) {
  const Interned<PodSpec> spec = cluster_.pod(id).spec;
  const bool keeps_priority = cluster_.pod(id).origin == Origin::kCluster && spec->priority;
  if (keeps_priority) {
    cluster_.update(id, [](Pod& pod) {
      pod.spec = respec(pod.spec, [](PodSpec& bare) {
        bare.priority.reset();
        bare.may_preempt.reset();
      });
    });
  }
  arrive(cluster_, server, id, arrivals);
  if (!keeps_priority) return;
  cluster_.update(id, [&](Pod& pod) {
    pod.priority = *spec->priority;
    pod.may_preempt = spec->may_preempt.value_or(true);
  });
}

std::vector<Outcome> Replay::schedule_in_turn(const std::vector<PodId>& own, bool is_replaced) {
  Engine& engine = scenario_.engine();
  std::vector<PodId> queue = rivals_;
  const std::size_t place = is_replaced && !keeps_place_ ? queue.size() : place_;
  queue.insert(queue.begin() + static_cast<std::ptrdiff_t>(place), own.begin(), own.end());
  queue.insert(queue.begin(), refused_.begin(), refused_.end());
  std::erase_if(queue, [&](PodId id) { return !cluster_.pod(id).is_waiting(); });
  std::ranges::stable_sort(queue, {}, [&](PodId id) { return queue_rank(cluster_.pod(id)); });

  // Those that come later are left out, so that the books show the room that the replicas had.
  const auto last = std::find_first_of(queue.rbegin(), queue.rend(), own.rbegin(), own.rend());
  if (last != queue.rend()) {
    const Pod& pod = cluster_.pod(*last);
    const Profile* profile = engine.config().profile_for(pod);
    if (profile == nullptr || !profile->traits(cluster_, pod).needs_company) {
      queue.erase(last.base(), queue.end());
    }
  }
  return schedule(cluster_, engine, std::move(queue));
}

}  // namespace berth::kube
