#include "kube/analysis/what_if/update.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "kube/admission/ownership.h"
#include "kube/admission/replicator.h"
#include "kube/admission/startup.h"
#include "kube/analysis/claim_renewal.h"
#include "kube/analysis/what_if/scale_down.h"
#include "kube/cluster/budgets.h"

namespace berth::kube::what_if {
namespace {

// The scheduler does not know that the pod can start only where its volume is attached. Of two
// equally good nodes it takes either, so this gives the pod the other one.
void weigh_luck(Simulation& simulation, PodId id, Update& update) {
  Cluster& cluster = simulation.cluster();
  if (cluster.pod(id).spec->mounts.empty() || !cluster.pod(id).spec->group.empty()) return;
  const std::optional<HostId> home = host_with_its_volume(simulation.engine().view(), id);
  if (!home) return;
  const Decision decision =
      simulation.engine().decide(id, {.otherwise = Ask::Otherwise::kGiveUp, .listed = 2});
  if (decision.best.size() < 2 || decision.host() != home) return;
  const ScoredNode& rival = decision.best[decision.best[0].host == *home ? 1 : 0];
  if (decision.best[0].total == decision.best[1].total) {
    place_on(cluster, simulation.engine(), id, rival.host);
    return;
  }
  update.luck = fmt::format(
      "a new pod starts only because {}, which has its ReadWriteOnce volume, now scores best. On "
      "another node it would hang; the strategy Recreate is safe",
      cluster.node(*home).name.str());
}

// The scheduler's own message does not name them.
Symbol with_gates(const Symbol& message, const PodSpec& spec) {
  std::string text = message.str();
  for (const Symbol& gate : *spec.gates) {
    text += (&gate == spec.gates->data() ? ": " : ", ") + gate.str();
  }
  return Symbol(text);
}

class Updater {
 public:
  Updater(Simulation& simulation, ApiServer& server, const Workload& next, const Members& members)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        next_(next),
        server_(server),
        replicator_(cluster_, next, youngest_of(cluster_, members.current)) {
    server_.learn_from_pods();
    for (const PodId id : members.old) {
      if (is_active(id)) old_.push_back(id);
    }
    // One that does not run is made again, which comes to the same.
    for (const PodId id : members.current) {
      if (!is_active(id)) continue;
      const Pod& pod = cluster_.pod(id);
      if (pod.holds_room() &&
          (pod.phase != Phase::kPending || simulation_.trouble_on_node(id).empty())) {
        fresh_.push_back(id);
      } else {
        retire(id);
      }
    }
  }

  Update run(Members& members) && {
    wave_ = {.updated = std::ssize(fresh_)};
    result_.wanted = next_.kind == WorkloadKind::kDaemonSet ? std::ssize(served()) : next_.replicas;
    if (!next_.refusal.empty()) {
      result_.obstacle = Symbol("the API server refuses it: " + next_.refusal);
    } else if (next_.strategy.type == UpdateStrategy::Type::kOnDelete && !old_.empty()) {
      result_.obstacle = Symbol("its updateStrategy is OnDelete, so no pod is replaced by itself");
    } else if (next_.strategy.paused &&
               (!old_.empty() || (fresh_.empty() && result_.wanted != 0))) {
      result_.obstacle = Symbol("it is paused");
    } else if (next_.kind == WorkloadKind::kDaemonSet) {
      roll_daemons();
    } else if (next_.kind == WorkloadKind::kStatefulSet) {
      roll_ordinals();
    } else {
      roll_replicas();
    }
    end_wave();
    take_stock();
    members.current = fresh_;
    std::ranges::copy(unstarted_, std::back_inserter(members.current));
    members.old = old_;
    const absl::flat_hash_set<PodId> renewed(members.current.begin(), members.current.end());
    std::erase_if(members.old, [&](PodId id) { return renewed.contains(id); });
    return std::move(result_);
  }

 private:
  // It also retires a pod that is terminating.
  bool is_active(PodId id) {
    const Pod& pod = cluster_.pod(id);
    if (pod.phase == Phase::kNew || pod.is_finished()) return false;
    if (!pod.is_terminating()) return true;
    retire(id);
    return false;
  }

  // Of a StatefulSet.
  struct Member {
    std::int64_t ordinal;
    PodId pod;
  };

  // The controller makes replacements as soon as it has deleted old pods, so they are first decided
  // beside those. The old ones are gone before the new ones are ready.
  void roll_replicas() {
    const std::int64_t replicas = next_.replicas;
    const Pace pace = pace_of(next_, replicas);
    ScaleDownOrder old(cluster_, old_);
    if (next_.strategy.type == UpdateStrategy::Type::kRecreate) {
      for (const PodId id : old.take(old.size())) retire(id);
    }
    // Replicas are alike, so the first that gets no node stands for all that would wait with it.
    // The members of a group must all exist before any gets a node.
    std::deque<Submission> waiting;
    for (const PodId id : fresh_) old.add_neighbour(*cluster_.host_of(id));
    const auto scale_up = [&] {
      while (std::ssize(fresh_) < std::min(replicas, replicas + pace.surge - old.size())) {
        const std::int64_t lacking =
            std::min(replicas, replicas + pace.surge - old.size()) - std::ssize(fresh_);
        while (std::ssize(waiting) < (next_.is_in_group() ? lacking : 1)) {
          Submission made = simulation_.submit(server_, replicator_.next());
          if (!made.pod) {
            result_.obstacle = made.refusal;
            return;
          }
          unstarted_.insert(*made.pod);
          waiting.push_back(std::move(made));
        }
        if (!bring_up(waiting.front())) return;
        old.add_neighbour(*cluster_.host_of(*waiting.front().pod));
        waiting.pop_front();
      }
    };
    for (bool advanced = true; advanced;) {
      const std::int64_t ready = std::ssize(fresh_);
      scale_up();
      const std::vector<PodId> leaving = old.take(old.size() + ready - replicas + pace.unavailable);
      for (const PodId id : leaving) {
        cluster_.update(id, [](Pod& pod) { pod.deadline = Timestamp{}; });
      }
      scale_up();
      for (const PodId id : leaving) retire(id);
      scale_up();
      end_wave();
      advanced = !leaving.empty() || std::ssize(fresh_) != ready;
    }
    if (std::ssize(fresh_) >= replicas) result_.obstacle = {};
  }

  void roll_ordinals() {
    const std::int64_t partition = std::min(next_.strategy.partition, next_.replicas);
    result_.wanted -= partition;
    absl::flat_hash_map<std::string, PodId> surplus;
    for (const PodId id : old_) surplus[cluster_.pod(id).name] = id;
    absl::flat_hash_set<std::string> updated;
    for (const PodId id : fresh_) updated.insert(cluster_.pod(id).name);
    Workload before = next_;
    before.pod = next_.earlier.value_or(next_.pod);
    Replicator current(cluster_, std::move(before), youngest_of(cluster_, old_));

    // It fills the gaps and scales down before it updates, and then starts from the top.
    std::vector<Member> outdated;
    for (std::int64_t i = 0; i < next_.replicas; ++i) {
      const std::int64_t ordinal = next_.first_ordinal + i;
      if (updated.contains(next_.pod_name(ordinal))) continue;
      const auto holder = surplus.extract(next_.pod_name(ordinal));
      if (holder.empty()) {
        if (!launch((i < partition ? current : replicator_).with_ordinal(ordinal))) {
          if (!next_.strategy.parallel) return;
          // The update will come down as far as this one.
          outdated.clear();
        } else if (i < partition) {
          old_.push_back(fresh_.back());
          fresh_.pop_back();
        }
      } else if (const Pod& pod = cluster_.pod(holder.mapped());
                 !is_healthy(pod) && !next_.strategy.parallel) {
        result_.obstacle = Symbol(
            pod.full_name() + " is not ready, and podManagementPolicy OrderedReady waits for it");
        return;
      } else if (i >= partition) {
        outdated.push_back({ordinal, holder.mapped()});
      }
    }
    for (const PodId id : old_) {
      if (surplus.contains(cluster_.pod(id).name)) retire(id);
    }
    replace_from_the_top(outdated);
  }

  void replace_from_the_top(std::span<const Member> members) {
    const auto stride = static_cast<std::size_t>(pace_of(next_, next_.replicas).unavailable);
    for (bool stuck = false; !members.empty() && !stuck;) {
      const std::span batch = members.last(std::min(stride, members.size()));
      for (const auto& [ordinal, id] : batch) retire(id);
      for (const auto& [ordinal, id] : batch) stuck |= !launch(replicator_.with_ordinal(ordinal));
      members = members.first(members.size() - batch.size());
      end_wave();
    }
  }

  // Each node that is stuck uses up one of the surge or, without a surge, of the unavailable.
  void roll_daemons() {
    std::vector<HostId> hosts = served();
    const Pace pace = pace_of(next_, std::ssize(hosts));
    HostSet updated(cluster_.ledger().width());
    for (const PodId id : fresh_) updated.insert(*cluster_.host_of(id));
    std::erase_if(hosts, [&](HostId host) { return updated.contains(host); });
    absl::flat_hash_map<HostId, PodId> serving;
    for (const PodId id : old_) {
      const std::optional<HostId> host = cluster_.host_of(id);
      const bool serves = is_healthy(cluster_.pod(id)) && cluster_.nodes().contains(*host) &&
                          replicator_.wants(cluster_.node(*host)) && !updated.contains(*host);
      if (!serves || !serving.emplace(*host, id).second) retire(id);
    }
    std::ranges::stable_sort(hosts, {}, [&](HostId host) { return serving.contains(host); });
    std::int64_t slack = pace.surge > 0 ? pace.surge : pace.unavailable;
    for (const HostId host : hosts) {
      const auto old = serving.find(host);
      const bool replaces = old != serving.end();
      if (replaces && slack <= 0) return;
      if (replaces && pace.surge == 0) retire(old->second);
      if (!launch(replicator_.for_node(cluster_.node(host)))) {
        if (replaces || pace.surge == 0) --slack;
      } else if (replaces && pace.surge > 0) {
        retire(old->second);
      }
      if (wave_.stopped >= slack) end_wave();
    }
  }

  std::vector<HostId> served() const {
    std::vector<HostId> hosts = cluster_.nodes_by_name();
    std::erase_if(hosts, [this](HostId host) { return !replicator_.wants(cluster_.node(host)); });
    return hosts;
  }

  bool bring_up(Submission& submission) {
    const bool runs = start_pod(simulation_, submission, result_);
    submission.victims.clear();
    if (runs) {
      fresh_.push_back(*submission.pod);
      unstarted_.erase(*submission.pod);
    } else if (submission.pod) {
      unstarted_.insert(*submission.pod);
    }
    return runs;
  }

  bool launch(Pod pod) {
    Submission submission = simulation_.submit(server_, std::move(pod));
    return bring_up(submission);
  }

  // It is finished rather than removed, so that its id does not pass to another workload's pod.
  void retire(PodId id) {
    ++wave_.stopped;
    cluster_.update(id, [this](Pod& pod) {
      // It was charged as a live pod, although it may have been preempted since.
      pod.phase = Phase::kRunning;
      server_.quotas().release(pod, cluster_);
      pod.phase = Phase::kSucceeded;
      // It has not done its group's work.
      if (!pod.spec->group.empty()) {
        pod.spec = respec(pod.spec, [](PodSpec& spec) { spec.group = {}; });
      }
    });
    forget_claims(cluster_, id);
  }

  void end_wave() {
    const std::int64_t updated = std::ssize(fresh_);
    if (updated != wave_.updated || wave_.stopped != 0) {
      result_.waves.push_back({updated - wave_.updated, wave_.stopped, updated});
    }
    wave_ = {.updated = updated};
  }

  void take_stock() {
    // A StatefulSet's new pod has the name, and so the id, of the old one.
    std::vector<PodId> all = old_;
    all.insert(all.end(), fresh_.begin(), fresh_.end());
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    std::vector<HostId> hosts;
    for (const PodId id : all) {
      if (unstarted_.contains(id)) continue;
      if (const std::optional<HostId> host = cluster_.host_of(id)) hosts.push_back(*host);
    }
    result_.nodes = count_per_node(cluster_, hosts);
    result_.updated = std::ssize(fresh_);
    result_.remaining = std::ssize(hosts) - result_.updated;
    if (!result_.completes() || fresh_.empty()) return;
    const Pod& pod = cluster_.pod(fresh_.back());
    for (const auto kind : {&Spread::hard, &Spread::soft}) {
      std::ranges::move(find_imbalances(pod, kind, simulation_.engine().view()),
                        std::back_inserter(result_.skews));
    }
  }

  Simulation& simulation_;
  Cluster& cluster_;
  const Workload& next_;
  ApiServer& server_;
  Replicator replicator_;
  std::vector<PodId> old_;
  // The new pods that run, and the others.
  std::vector<PodId> fresh_;
  std::set<PodId> unstarted_;
  // The one under way, with `updated` as at its start.
  Update::Wave wave_;
  Update result_;
};

}  // namespace

Pace pace_of(const Workload& workload, std::int64_t replicas) {
  const UpdateStrategy& strategy = workload.strategy;
  Pace pace{.surge = workload.kind == WorkloadKind::kStatefulSet
                         ? 0
                         : strategy.max_surge.rounded_up(replicas),
            .unavailable = workload.kind == WorkloadKind::kDaemonSet
                               ? strategy.max_unavailable.rounded_up(replicas)
                               : strategy.max_unavailable.rounded_down(replicas)};
  if (pace.surge == 0 && pace.unavailable == 0) pace.unavailable = 1;
  return pace;
}

Update update(Simulation& simulation, ApiServer& server, const Workload& next, Members& members) {
  return Updater(simulation, server, next, members).run(members);
}

bool start_pod(Simulation& simulation, const Submission& submission, Update& update) {
  if (!submission.pod) {
    update.obstacle = submission.refusal;
    return false;
  }
  const Cluster& cluster = simulation.cluster();
  const PodId id = *submission.pod;
  std::vector<PodId> victims = submission.victims;
  if (cluster.pod(id).is_waiting()) weigh_luck(simulation, id, update);
  if (cluster.pod(id).is_waiting() && !simulation.place(id)) {
    for (const Outcome& outcome : simulation.schedule({id})) {
      if (outcome.pod == id && !outcome.host) {
        update.obstacle = with_gates(outcome.message, *cluster.pod(id).spec);
        update.unsupported = outcome.status == Status::kUnsupported;
      }
      std::ranges::copy(outcome.victims, std::back_inserter(victims));
    }
  }
  for (const PodId victim : victims) {
    const Pod& pod = cluster.pod(victim);
    if (pod.is_terminating()) continue;
    update.preempted.push_back(
        {pod.full_name(), owner_reference(cluster.catalog(), pod), pod.holds_room()});
  }
  if (!cluster.pod(id).holds_room()) return false;
  if (const Symbol trouble = simulation.trouble_on_node(id); !trouble.empty()) {
    update.obstacle = trouble;
    return false;
  }
  // Of several pods with one volume, that which runs has it.
  if (!cluster.pod(id).spec->mounts.empty()) simulation.start(id);
  return true;
}

}  // namespace berth::kube::what_if
