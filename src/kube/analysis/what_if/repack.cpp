#include "kube/analysis/what_if/repack.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/admission/replicator.h"
#include "kube/analysis/ties.h"
#include "kube/cluster/group_standing.h"

namespace berth::kube::what_if {
namespace {

// Empty unless the mark tells the autoscalers to keep the pod or the node.
Symbol why_marked(ScaleDownMark mark) {
  if (mark <= ScaleDownMark::kSafeToEvict) return {};
  const auto& [key, value] = kScaleDownMarks[static_cast<std::size_t>(mark)];
  return Symbol(fmt::format("it is marked {}={}", key, value));
}

// The search cordons one node at a time, so the scheduler sends pods to nodes that are emptied
// later. That only suggests a set of nodes. The plan comes from a fresh start with all of them
// cordoned, in which each pod moves once.
class Repacker {
 public:
  Repacker(Simulation& simulation, std::span<const HostId> hosts, DrainFlags flags)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        server_(cluster_),
        excuses_(cluster_.ledger().width()) {
    for (const HostId host : cluster_.nodes()) {
      for (const auto& [resource, amount] : cluster_.node(host).allocatable) {
        totals_.at(resource) += static_cast<double>(amount);
      }
    }
    for (const auto& [name, slice] : cluster_.catalog().all<ResourceSlice>()) {
      total_devices_ += static_cast<double>(slice.devices->size());
    }
    EvictionPolicy policy(cluster_, flags);
    std::vector<std::pair<double, HostId>> loads;
    for (const HostId host : hosts) {
      if (const std::optional<double> load = movable_load(host, policy)) {
        loads.emplace_back(*load, host);
      }
    }
    std::ranges::stable_sort(loads, {}, [](const auto& each) { return each.first; });
    for (const auto& [load, host] : loads) candidates_.push_back(host);
  }

  Repack run(std::span<const HostId> hosts, const OnResult& on_result) {
    // Each round finds far fewer further nodes than the one before, and takes as long.
    constexpr int kRounds = 3;
    Plan best;
    std::vector<HostId> wish;
    for (int round = 0; round == 0 || wish.size() > best.hosts.size(); ++round) {
      simulation_.attempt([&] {
        Plan plan = carry_out(std::exchange(wish, {}));
        if (round != 0 && plan.hosts.size() <= best.hosts.size()) return false;
        best = std::move(plan);
        if (round < kRounds) wish = extended(best.hosts);
        return false;
      });
    }
    if (on_result) {
      const Cluster::Trial trial(cluster_);
      carry_out(best.hosts);
      on_result();
    }
    return describe(best, hosts);
  }

 private:
  struct Step {
    PodId pod;
    HostId from;
    HostId to;
  };
  struct Plan {
    std::vector<HostId> hosts;
    std::vector<Step> steps;
  };

  // A pod's requests as shares of the whole cluster, added up.
  double size_of(const Pod& pod) const {
    double size =
        static_cast<double>(devices_held_by(cluster_, pod)) / std::max(total_devices_, 1.0);
    const auto add = [&](const ResourceName& resource, Amount amount) {
      size += static_cast<double>(amount) / std::max(totals_[resource], 1.0);
    };
    add(kPods, 1);
    for (const auto& [resource, amount] : pod.footprint().requests) add(resource, amount);
    return size;
  }

  // The largest first, but those that need company after those that may be it.
  std::vector<PodId> pods_to_move(HostId host) const {
    std::vector<std::tuple<bool, double, PodId>> ranked;
    for (const PodId id : cluster_.pods_on(host)) {
      const Pod& pod = cluster_.pod(id);
      if (belongs_to_node(pod) || pod.is_terminating()) continue;
      const Profile* profile = simulation_.engine().config().profile_for(pod);
      const bool follows = profile != nullptr && profile->traits(cluster_, pod).needs_company;
      ranked.emplace_back(follows, -size_of(pod), id);
    }
    std::ranges::sort(ranked);
    std::vector<PodId> pods;
    pods.reserve(ranked.size());
    for (const auto& [follows, size, id] : ranked) pods.push_back(id);
    return pods;
  }

  // nullopt if the node has to stay. Pods move one at a time, so a budget that lets the first go
  // lets all go.
  std::optional<double> movable_load(HostId host, EvictionPolicy& policy) {
    const Node& node = cluster_.node(host);
    const Symbol own =
        is_control_plane(node) ? Symbol("it is part of the control plane") : why_marked(node.mark);
    if (!own.empty()) {
      excuse(host, "", own);
      return std::nullopt;
    }
    for (const PodId id : sorted_pods_on(cluster_, host)) {
      if (const Symbol why = why_kept(cluster_.pod(id), policy); !why.empty()) {
        excuse(host, cluster_.pod(id).full_name(), why);
        return std::nullopt;
      }
    }
    double load = 0;
    for (const PodId id : pods_to_move(host)) load += size_of(cluster_.pod(id));
    return load;
  }

  Symbol why_kept(const Pod& pod, EvictionPolicy& policy) const {
    if (belongs_to_node(pod)) return {};
    const std::optional<Blocker> blocker = pod.is_terminating()
                                               ? stuck_terminating(cluster_, pod, simulation_.now())
                                               : policy.blocker(pod);
    if (pod.mark > ScaleDownMark::kSafeToEvict && !pod.is_terminating()) {
      return why_marked(pod.mark);
    }
    if (blocker) return Symbol(blocker->reason);
    const bool is_needed = !pod.spec->group.empty() && is_placed(pod) &&
                           standing_of(cluster_, pod.group_id()).stops_without(1);
    return is_needed ? Symbol("moving it would stop " + group_reference(pod)) : Symbol();
  }

  // Evicts the pod and places its replacement. Returns why that fails, and is empty on success.
  Symbol move(PodId id, HostId from) {
    if (Symbol why = why_not_replaced(cluster_.catalog(), cluster_.pod(id)); !why.empty()) {
      return why;
    }
    evict(cluster_, id);
    if (Symbol refusal = simulation_.readmit(server_, id); !refusal.empty()) return refusal;
    const std::optional<HostId> to = simulation_.place(id);
    if (!to) {
      // The scheduler would blame the cordon.
      const Symbol tie = tie_to(simulation_.engine().view(), from, cluster_.pod(id));
      return tie.empty() ? simulation_.obstacle(id).message : tie;
    }
    if (cluster_.node(*to).unschedulable) {
      return Symbol("it tolerates a cordon, and would go to a cordoned node");
    }
    return simulation_.trouble_on_node(id);
  }

  // The host must be cordoned. If a pod cannot move, the caller undoes the moves of the others.
  bool vacate(HostId host, std::vector<Step>& steps) {
    for (const PodId id : pods_to_move(host)) {
      if (Symbol why = move(id, host); !why.empty()) {
        excuse(host, cluster_.pod(id).full_name(), std::move(why));
        return false;
      }
      steps.push_back({id, host, *cluster_.host_of(id)});
    }
    return true;
  }

  // Empties the hosts, starting over without those that fail. The books are left so.
  Plan carry_out(std::vector<HostId> hosts) {
    Plan plan{std::move(hosts)};
    const auto fails = [&](HostId host) {
      return !simulation_.attempt([&] { return vacate(host, plan.steps); });
    };
    const auto empty_all = [&] {
      plan.steps.clear();
      for (const HostId host : plan.hosts) simulation_.cordon(host);
      return std::erase_if(plan.hosts, fails) == 0;
    };
    while (!simulation_.attempt(empty_all)) continue;
    return plan;
  }

  // The hosts, which are empty by now, and each further candidate that can be emptied after them.
  std::vector<HostId> extended(std::vector<HostId> hosts) {
    HostSet emptied(cluster_.ledger().width());
    for (const HostId host : hosts) emptied.insert(host);
    std::vector<Step> steps;
    for (const HostId host : candidates_) {
      const auto empty_one = [&] {
        simulation_.cordon(host);
        return vacate(host, steps);
      };
      if (emptied.contains(host) || !simulation_.attempt(empty_one)) continue;
      hosts.push_back(host);
      excuse(host, "", Symbol("the pods of the emptied nodes need its room"));
    }
    return hosts;
  }

  void excuse(HostId host, std::string pod, Symbol reason) {
    excuses_[index(host)] = {cluster_.node(host).name, std::move(pod), std::move(reason)};
  }

  Repack describe(const Plan& plan, std::span<const HostId> hosts) {
    Repack result;
    for (const HostId host : plan.hosts) {
      result.emptied.push_back(cluster_.node(host).name);
      result.freed += cluster_.node(host).allocatable;
      excuses_[index(host)].reset();
    }
    result.freed_devices =
        count_own_devices(cluster_, simulation_.engine().view().devices(), plan.hosts);
    result.remaining = static_cast<std::int64_t>(cluster_.node_count() - plan.hosts.size());
    for (const auto& [id, from, to] : plan.steps) {
      const std::int64_t wave = std::ssize(result.moves) + 1;
      result.moves.push_back({.pod = cluster_.pod(id).full_name(),
                              .from = cluster_.node(from).name,
                              .to = cluster_.node(to).name,
                              .message = doubt_about_controller(cluster_.pod(id)),
                              .evicted_in = wave,
                              .placed_in = wave});
    }
    for (const HostId host : hosts) {
      if (auto& kept = excuses_[index(host)]) result.kept.push_back(std::move(*kept));
    }
    return result;
  }

  Simulation& simulation_;
  Cluster& cluster_;
  ApiServer server_;
  PerResource<double> totals_;
  double total_devices_ = 0;
  // The least used first.
  std::vector<HostId> candidates_;
  // For each host, what last kept it from being emptied.
  std::vector<std::optional<Repack::Kept>> excuses_;
};

}  // namespace

Repack repack(Simulation& simulation, std::span<const HostId> hosts, bool delete_emptydir_data,
              const OnResult& on_result) {
  return Repacker(simulation, hosts, {.delete_emptydir_data = delete_emptydir_data})
      .run(hosts, on_result);
}

Repack repack(Scenario& scenario, std::span<const HostId> hosts, bool delete_emptydir_data,
              const OnResult& on_result) {
  Simulation simulation(scenario);
  const Backlog backlog = simulation.settle();
  Repack result = repack(simulation, hosts, delete_emptydir_data, on_result);
  result.backlog = backlog;
  return result;
}

}  // namespace berth::kube::what_if
