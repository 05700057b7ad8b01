#include "kube/analysis/what_if/drain.h"

#include <algorithm>

#include "kube/admission/ownership.h"
#include "kube/admission/replicator.h"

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

class Drainer {
 public:
  Drainer(Simulation& simulation, DrainFlags flags, Drain& result)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        policy_(cluster_, flags),
        server_(cluster_),
        losses_(cluster_),
        result_(result),
        residences_(cluster_.pods().id_limit()) {
    cluster_.pods().for_each([this](PodId id, const Pod& pod) {
      if (pod.holds_room()) residences_[index(id)] = {*cluster_.host_of(id), is_healthy(pod)};
    });
  }

  void run(std::span<const HostId> hosts) {
    for (const HostId host : hosts) {
      simulation_.cordon(host);
      for (const PodId id : sorted_pods_on(cluster_, host)) look_at(id);
    }
    std::vector<PodId> held;
    for (const HostId host : hosts) {
      std::vector<PodId> pods = sorted_pods_on(cluster_, host);
      result_.staying += static_cast<std::int64_t>(
          std::erase_if(pods, [&](PodId id) { return belongs_to_node(cluster_.pod(id)); }));
      std::erase_if(pods, [&](PodId id) { return cluster_.pod(id).is_terminating(); });
      while (evict_wave(pods)) continue;
      held.insert(held.end(), pods.begin(), pods.end());
    }
    // Later evictions can make way for a stranded pod, and its return can free a budget.
    do {
      while (evict_wave(held)) continue;
    } while (retry_stranded());
    for (const PodId id : held) {
      if (auto blocker = policy_.blocker(cluster_.pod(id))) {
        result_.blockers.push_back(std::move(*blocker));
      }
    }
    for (auto& [id, move] : homeless_) result_.moves.push_back(std::move(move));
    result_.stopped_groups = losses_.take();
  }

 private:
  // Where a pod last had a node. A replacement is taken to become as healthy as the pod was.
  struct Residence {
    HostId host{};
    bool healthy = false;
  };

  // Before any eviction. A terminating pod goes by itself, unless it is stuck.
  void look_at(PodId id) {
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

  void remove_for_good(PodId id) {
    server_.quotas().release(cluster_.pod(id), cluster_);
    evict(cluster_, id);
    server_.quotas().charge(cluster_.pod(id), cluster_);
  }

  // Takes those that went out of `pods`. Returns whether any did.
  bool evict_wave(std::vector<PodId>& pods) {
    ++wave_;
    std::vector<PodId> waiting;
    const std::size_t gone = std::erase_if(pods, [&](PodId id) {
      const Pod& pod = cluster_.pod(id);
      if (!pod.holds_room()) return true;
      if (policy_.blocker(pod)) return false;
      if (!is_replaced(pod)) {
        if (is_healthy(pod)) policy_.count(pod, -1);
        result_.deleted.push_back(pod.full_name());
        losses_.lose(id);
        remove_for_good(id);
        return true;
      }
      Relocation& move = depart(id);
      move.message = why_not_replaced(cluster_.catalog(), pod);
      if (!move.message.empty()) {
        result_.failed_jobs.insert(move.owner);
        remove_for_good(id);
        return true;
      }
      evict(cluster_, id);
      move.message = simulation_.readmit(server_, id);
      if (move.message.empty()) waiting.push_back(id);
      return true;
    });
    if (gone == 0) --wave_;
    rehome(std::move(waiting));
    return gone != 0;
  }

  bool retry_stranded() {
    ++wave_;
    std::vector<PodId> waiting;
    std::vector<PodId> unblocked;
    for (const auto& [id, move] : homeless_) {
      if (cluster_.pod(id).is_waiting()) {
        waiting.push_back(id);
      } else if (cluster_.pod(id).holds_room() && simulation_.trouble_on_node(id).empty()) {
        unblocked.push_back(id);
      }
    }
    const std::size_t placed = result_.moves.size();
    // The pod that had their volume has left since.
    for (const PodId id : unblocked) {
      arrive_at(*cluster_.host_of(id), id, homeless_.extract(id).mapped());
    }
    rehome(std::move(waiting));
    return result_.moves.size() != placed;
  }

  Relocation& depart(PodId id) {
    const Pod& pod = cluster_.pod(id);
    const Residence& residence = residences_[index(id)];
    if (residence.healthy) policy_.count(pod, -1);
    losses_.lose(id);
    return homeless_[id] = {.pod = pod.full_name(),
                            .owner = owner_reference(cluster_.catalog(), pod),
                            .from = cluster_.node(residence.host).name,
                            .evicted_in = wave_};
  }

  void rehome(std::vector<PodId> waiting) {
    for (const Outcome& outcome : simulation_.schedule(std::move(waiting))) {
      for (const PodId victim : outcome.victims) note_victim(victim, outcome.pod);
      const auto entry = homeless_.find(outcome.pod);
      if (entry == homeless_.end()) continue;
      entry->second.message = outcome.message;
      entry->second.unsupported = outcome.status == Status::kUnsupported;
      if (outcome.runs()) arrive_at(*outcome.host, outcome.pod, homeless_.extract(entry).mapped());
    }
  }

  void note_victim(PodId victim, PodId preemptor) {
    if (cluster_.pod(victim).is_terminating()) return;
    Relocation& move = depart(victim);
    move.preempted_by = cluster_.pod(preemptor).full_name();
    if (cluster_.pod(victim).is_finished()) {
      move.message = why_not_replaced(cluster_.catalog(), cluster_.pod(victim));
    }
  }

  void arrive_at(HostId host, PodId id, Relocation move) {
    Residence& residence = residences_[index(id)];
    residence.host = host;
    if (residence.healthy) {
      simulation_.start(id);
      policy_.count(cluster_.pod(id), 1);
    }
    move.to = cluster_.node(host).name;
    move.placed_in = wave_;
    move.message = cluster_.node(host).unschedulable ? kToleratesCordon
                                                     : doubt_about_controller(cluster_.pod(id));
    result_.moves.push_back(std::move(move));
  }

  Simulation& simulation_;
  Cluster& cluster_;
  EvictionPolicy policy_;
  ApiServer server_;
  GroupLosses losses_;
  Drain& result_;
  std::vector<Residence> residences_;
  // The moves that have begun and not ended.
  std::map<PodId, Relocation> homeless_;
  std::int64_t wave_ = 0;
};

}  // namespace

std::int64_t Drain::stranded() const {
  return std::ranges::count(moves, Symbol(), &Relocation::to);
}

Drain drain(Scenario& scenario, std::span<const HostId> hosts, DrainFlags flags) {
  Simulation simulation(scenario);
  Drain result{.backlog = simulation.settle()};
  for (const HostId host : hosts) result.nodes.push_back(scenario.cluster().node(host).name);
  if (flags.disable_eviction) count_deletions(simulation.cluster());
  Drainer(simulation, flags, result).run(hosts);
  return result;
}

}  // namespace berth::kube::what_if
