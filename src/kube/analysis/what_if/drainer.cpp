#include "kube/analysis/what_if/drainer.h"

#include <algorithm>

#include "kube/admission/device_claims.h"
#include "kube/admission/replicator.h"
#include "kube/analysis/ties.h"

namespace berth::kube::what_if {
namespace {

// A pod that is deleted, and not evicted, lacks the condition by which its Job would excuse it.
void count_deletions(Cluster& cluster) {
  for (const auto& [key, workload] : cluster.catalog().all<Workload>()) {
    if (workload.failure_policy.on_disruption != FailurePolicy::Action::kIgnore) continue;
    Workload strict = workload;
    strict.failure_policy.on_disruption = FailurePolicy::Action::kCount;
    cluster.put(Object(std::move(strict)));
  }
}

}  // namespace

Drainer::Drainer(Simulation& simulation, ApiServer& server, DrainFlags flags, Drain& result)
    : simulation_(simulation),
      cluster_(simulation.cluster()),
      policy_(cluster_, flags),
      server_(server),
      losses_(cluster_),
      owners_(cluster_.catalog()),
      result_(result),
      residences_(cluster_.pods().id_limit()) {
  if (flags.disable_eviction) count_deletions(cluster_);
  cluster_.pods().for_each([this](PodId id, const Pod& pod) {
    if (!pod.holds_room()) return;
    residences_[index(id)] = {*cluster_.host_of(id), pod.phase, is_healthy(pod)};
  });
}

void Drainer::cordon(std::span<const HostId> hosts) {
  for (const HostId host : hosts) {
    simulation_.cordon(host);
    for (const PodId id : sorted_pods_on(cluster_, host)) look_at(id);
  }
}

std::vector<PodId> Drainer::pods_to_evict(HostId host) const {
  std::vector<PodId> pods = sorted_pods_on(cluster_, host);
  std::erase_if(pods, [&](PodId id) {
    return belongs_to_node(cluster_.pod(id)) || cluster_.pod(id).is_terminating();
  });
  return pods;
}

// Before any eviction. A terminating pod goes by itself, unless it is stuck.
void Drainer::look_at(PodId id) {
  const Pod& pod = cluster_.pod(id);
  if (pod.has_finalizer && !belongs_to_node(pod)) {
    result_.unchecked.push_back(
        {Unchecked::Kind::kFinalizer, "pod/" + pod.full_name(),
         "pod " + pod.full_name() +
             " has a finalizer, and the drain waits until its controller removes that"});
  }
  if (!pod.is_terminating()) {
    if (auto both = policy_.disagreement(pod)) result_.disagreements.insert(std::move(*both));
  } else if (auto stuck = stuck_terminating(cluster_, pod, simulation_.now()); !stuck) {
    remove_for_good(id);
  } else if (!belongs_to_node(pod)) {
    result_.blockers.push_back(std::move(*stuck));
  }
}

void Drainer::remove_for_good(PodId id) {
  server_.quotas().release(cluster_.pod(id), cluster_);
  evict(cluster_, id);
  server_.quotas().charge(cluster_.pod(id), cluster_);
}

bool Drainer::evict_wave(std::vector<PodId>& pods) {
  ++wave_;
  std::vector<PodId> waiting;
  const std::size_t gone = std::erase_if(pods, [&](PodId id) {
    const Pod& pod = cluster_.pod(id);
    if (!pod.holds_room()) return true;
    if (policy_.blocker(pod)) return false;
    take_off(id, waiting);
    return true;
  });
  if (gone == 0) --wave_;
  rehome(std::move(waiting));
  return gone != 0;
}

// Adds its replacement to `waiting`, if one comes.
void Drainer::take_off(PodId id, std::vector<PodId>& waiting) {
  const Pod& pod = cluster_.pod(id);
  if (!is_replaced(pod)) {
    if (is_healthy(pod)) policy_.count(pod, -1);
    result_.deleted.push_back(pod.full_name());
    losses_.lose(id);
    return remove_for_good(id);
  }
  Relocation& move = depart(id);
  move.message = why_not_replaced(cluster_.catalog(), pod);
  if (!move.message.empty()) {
    result_.failed_jobs.insert(move.owner);
    return remove_for_good(id);
  }
  evict(cluster_, id);
  move.message = simulation_.readmit(server_, id);
  if (move.message.empty()) waiting.push_back(id);
}

bool Drainer::retry_stranded(const Ask& ask, std::vector<PodId> others) {
  ++wave_;
  std::vector<PodId> unblocked;
  for (const auto& [id, move] : homeless_) {
    if (cluster_.pod(id).is_waiting()) {
      others.push_back(id);
    } else if (cluster_.pod(id).holds_room() && simulation_.trouble_on_node(id).empty()) {
      unblocked.push_back(id);
    }
  }
  const std::size_t placed = result_.moves.size();
  // The pod that had their volume has left since.
  for (const PodId id : unblocked) {
    arrive_at(*cluster_.host_of(id), id, homeless_.extract(id).mapped());
  }
  rehome(std::move(others), ask);
  return result_.moves.size() != placed;
}

// A pod that has a node and cannot start there is still on its last move.
Relocation& Drainer::depart(PodId id) {
  const auto [entry, is_new] = homeless_.try_emplace(id);
  if (!is_new) return entry->second;
  const Pod& pod = cluster_.pod(id);
  const Residence& residence = residences_[index(id)];
  if (residence.healthy) policy_.count(pod, -1);
  losses_.lose(id);
  return entry->second = {.pod = pod.full_name(),
                          .owner = owners_.of(pod),
                          .from = cluster_.node(residence.host).name,
                          .evicted_in = wave_};
}

void Drainer::rehome(std::vector<PodId> waiting, const Ask& ask) {
  if (waiting.empty()) return;
  for (const Outcome& outcome : simulation_.schedule(std::move(waiting), ask)) {
    for (const PodId victim : outcome.victims) note_victim(victim, outcome.pod);
    const auto entry = homeless_.find(outcome.pod);
    if (entry == homeless_.end()) {
      if (outcome.runs()) {
        welcome(outcome.pod);
      } else if (outcome.host) {
        residences_[index(outcome.pod)] = {*outcome.host, Phase::kPending};
      }
    } else if (outcome.runs()) {
      arrive_at(*outcome.host, outcome.pod, homeless_.extract(entry).mapped());
    } else if (!outcome.message.empty()) {
      entry->second.message = outcome.message;
      entry->second.unsupported = outcome.status == Status::kUnsupported;
    }
  }
}

void Drainer::note_victim(PodId victim, PodId preemptor) {
  if (cluster_.pod(victim).is_terminating()) return;
  Relocation& move = depart(victim);
  move.preempted_by = cluster_.pod(preemptor).full_name();
  if (cluster_.pod(victim).is_finished()) {
    move.message = why_not_replaced(cluster_.catalog(), cluster_.pod(victim));
  }
}

void Drainer::arrive_at(HostId host, PodId id, Relocation move) {
  Residence& residence = residences_[index(id)];
  residence.host = host;
  if (residence.healthy) {
    simulation_.start(id);
    policy_.count(cluster_.pod(id), 1);
  } else if (cluster_.pod(id).holds_room()) {
    cluster_.update(id, [&](Pod& pod) {
      pod.phase = residence.phase;
      pod.ready = false;
    });
  }
  move.to = cluster_.node(host).name;
  move.placed_in = wave_;
  move.waited_for = std::exchange(move.message, cluster_.node(host).unschedulable
                                                    ? kToleratesCordon
                                                    : doubt_about_controller(cluster_.pod(id)));
  result_.moves.push_back(std::move(move));
}

void Drainer::welcome(PodId id) {
  const std::optional<HostId> host = cluster_.host_of(id);
  if (!host) return;
  residences_.resize(cluster_.pods().id_limit());
  residences_[index(id)] = {.host = *host, .healthy = true};
  simulation_.start(id);
  policy_.count(cluster_.pod(id), 1);
}

void Drainer::delete_node(HostId host) {
  ++wave_;
  std::vector<PodId> waiting;
  for (const PodId id : sorted_pods_on(cluster_, host)) {
    const Pod& pod = cluster_.pod(id);
    if (!belongs_to_node(pod)) {
      take_off(id, waiting);
      continue;
    }
    if (is_healthy(pod)) policy_.count(pod, -1);
    server_.quotas().release(pod, cluster_);
    homeless_.erase(id);
    remove_pod(cluster_, id);
  }
  cluster_.remove_node(host);
  rehome(std::move(waiting));
}

void Drainer::note_stopped_groups() {
  for (StoppedGroup& group : losses_.take()) {
    std::vector<StoppedGroup>& known = result_.stopped_groups;
    const auto earlier = std::ranges::find(known, group.reference, &StoppedGroup::reference);
    if (earlier != known.end()) {
      *earlier = std::move(group);
    } else {
      known.push_back(std::move(group));
    }
  }
}

void Drainer::finish(std::span<const PodId> held) {
  for (const PodId id : held) {
    if (auto found = blocker(id)) result_.blockers.push_back(std::move(*found));
  }
  for (auto& [id, move] : homeless_) result_.moves.push_back(std::move(move));
  note_stopped_groups();
}

}  // namespace berth::kube::what_if
