#include "kube/analysis/what_if/outage.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/error.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/claim_renewal.h"
#include "kube/analysis/ties.h"
#include "kube/cluster/pod_claims.h"
#include "kube/scheduler/groups/gang_decision.h"

namespace berth::kube::what_if {
namespace {

const Taint kUnreachableTaint{.key = Symbol("node.kubernetes.io/unreachable"),
                              .effect = Effect::kNoExecute};

void cut_off(Cluster& cluster, HostId host) {
  Node node = cluster.node(host);
  taint(node, {.key = kUnreachableTaint.key});
  taint(node, kUnreachableTaint);
  // A pod that tolerates every taint would not run there either.
  node.allocatable = {};
  cluster.put(std::move(node));
}

// The shortest toleration that has a time decides, as in the taint eviction controller.
bool stays_for_good(const Pod& pod) {
  Tolerations timed = *pod.spec->tolerations;
  std::erase_if(timed, [](const Toleration& each) { return !each.expires; });
  return tolerates(*pod.spec->tolerations, kUnreachableTaint) &&
         !tolerates(timed, kUnreachableTaint);
}

// No kubelet confirms the end of a pod on an unreachable node. This is why its controller then
// makes no other, if it does not.
Symbol why_awaited(const Catalog& catalog, const Pod& pod) {
  const auto until_deleted = [](std::string_view why) {
    return Symbol(fmt::format("{} until the node is deleted or tainted out-of-service", why));
  };
  if (stays_for_good(pod)) {
    return until_deleted("it tolerates an unreachable node, and stays there");
  }
  if (pod.controller->kind == "StatefulSet") {
    return until_deleted("its StatefulSet waits for the old pod");
  }
  const Workload* job = job_of(catalog, pod);
  const bool waits = job != nullptr && job->failure_policy.waits_for_end;
  return waits ? until_deleted("its Job waits for the old pod") : Symbol();
}

// The loss of one domain.
class Displacer {
 public:
  Displacer(Simulation& simulation, ApiServer& server, GroupLosses& groups, LostNodes lost,
            Loss& loss)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        server_(server),
        groups_(groups),
        lost_(lost),
        loss_(loss) {}

  void run(std::span<const HostId> hosts) {
    for (const HostId host : hosts) {
      for (const PodId id : sorted_pods_on(cluster_, host)) {
        const Pod& pod = cluster_.pod(id);
        if (!belongs_to_node(pod) && !pod.is_terminating()) {
          displace(id);
        } else if (lost_ == LostNodes::kDeleted ||
                   (lost_ == LostNodes::kOutOfService && pod.is_terminating())) {
          forget_claims(cluster_, id);
        }
      }
      if (lost_ == LostNodes::kDeleted) {
        cluster_.remove_node(host);
      } else {
        cut_off(cluster_, host);
      }
    }
    for (const Outcome& outcome : simulation_.schedule(std::move(waiting_))) {
      if (!outcome.runs()) loss_.stranded.push_back(simulation_.stranded(outcome));
      for (const PodId victim : outcome.victims) note_victim(victim);
    }
    // If it would find no node anyway, that is the graver cause.
    for (const auto& [id, why] : awaited_) {
      const Cluster::Trial trial(cluster_);
      unbind_pod(cluster_, id);
      const Decision decision = decide_in_group(cluster_, simulation_.engine(), id);
      strand(id, decision.status() == Status::kUnschedulable ? Symbol(decision.message()) : why);
    }
    loss_.stopped_groups = groups_.take(hosts);
    std::ranges::sort(loss_.stranded, {}, &Stranded::pod);
  }

 private:
  void displace(PodId id) {
    ++loss_.displaced;
    groups_.lose(id);
    const Catalog& catalog = cluster_.catalog();
    Pod old = cluster_.pod(id);
    const bool lingers = lost_ == LostNodes::kUnreachable;
    if (is_replaced(old) && is_forced(catalog, old)) return strand(id, kNamesItsNode);
    if (const Symbol why = lingers && is_replaced(old) ? why_awaited(catalog, old) : Symbol();
        !why.empty()) {
      return awaited_.push_back({id, why});
    }
    Symbol why = why_not_replaced(catalog, old);
    // The old pod keeps its volumes and its devices, and still counts for affinity.
    const bool is_in_the_way =
        lingers && (!old.spec->mounts.empty() || !old.spec->pod_affinity.empty() ||
                    !all_claims_of(cluster_, old).empty());
    old.name += " (terminating)";
    old.deadline = Timestamp{};
    if (is_in_the_way) leave_claims_to(cluster_, id, old);
    if (evict(cluster_, id)) why = simulation_.readmit(server_, id);
    if (!why.empty()) return strand(id, why);
    waiting_.push_back(id);
    if (is_in_the_way) cluster_.put(std::move(old));
  }

  void note_victim(PodId id) {
    const Pod& pod = cluster_.pod(id);
    if (pod.is_terminating()) return;
    ++loss_.preempted;
    groups_.lose(id);
    if (pod.is_finished()) strand(id, why_not_replaced(cluster_.catalog(), pod));
  }

  void strand(PodId id, const Symbol& message) {
    loss_.stranded.push_back(simulation_.stranded({.pod = id, .message = message}));
  }

  Simulation& simulation_;
  Cluster& cluster_;
  ApiServer& server_;
  GroupLosses& groups_;
  LostNodes lost_;
  Loss& loss_;
  std::vector<PodId> waiting_;
  std::vector<std::pair<PodId, Symbol>> awaited_;
};

// Each loss starts from the same books, so it does not matter which thread takes it.
void lose_each(Scenario& scenario, std::span<const std::vector<HostId>> domains, LostNodes lost,
               std::span<Loss> losses) {
  std::atomic<std::size_t> next = 0;
  const auto work_on = [&](Scenario& own) {
    Simulation simulation(own);
    ApiServer server(own.cluster());
    GroupLosses groups(own.cluster());
    for (std::size_t i = next++; i < domains.size(); i = next++) {
      const Cluster::Trial trial(own.cluster());
      Displacer(simulation, server, groups, lost, losses[i]).run(domains[i]);
    }
  };
  if (domains.size() == 1) return work_on(scenario);
  Cluster books = scenario.cluster().copy();
  Scenario twin(books, scenario);
  std::future<void> helper =
      std::async(std::launch::async | std::launch::deferred, work_on, std::ref(twin));
  work_on(scenario);
  helper.get();
}

// Leaves the books as a snapshot would show them after the loss.
void lose_for_good(Simulation& simulation, std::span<const HostId> hosts, LostNodes lost) {
  Cluster& cluster = simulation.cluster();
  std::vector<Node> nodes;
  for (const HostId host : hosts) nodes.push_back(cluster.node(host));
  ApiServer server(cluster);
  GroupLosses groups(cluster);
  Loss loss;
  Displacer(simulation, server, groups, lost, loss).run(hosts);
  if (lost == LostNodes::kDeleted) return;
  for (Node& node : nodes) {
    const HostId host = *cluster.find_node(node.name);
    node.taints = cluster.node(host).taints;
    if (lost == LostNodes::kOutOfService) {
      taint(node, {Symbol("node.kubernetes.io/out-of-service"), {}, Effect::kNoExecute});
    }
    node.conditions = {{Symbol("Ready"), Symbol("Unknown")}};
    cluster.put(std::move(node));
    for (const PodId id : sorted_pods_on(cluster, host)) {
      cluster.update(id, [](Pod& pod) { pod.ready = false; });
    }
  }
}

}  // namespace

Outage outage(Scenario& scenario, std::span<const HostId> hosts, const Symbol& label,
              LostNodes lost, const OnResult& on_result) {
  Outage result{.label = label};
  std::map<Symbol, std::vector<HostId>> domains;
  for (const HostId host : hosts) {
    if (const Symbol* value = scenario.cluster().node(host).labels.find(label)) {
      domains[*value].push_back(host);
    } else {
      ++result.unlabelled;
    }
  }
  if (domains.empty()) {
    throw InputError("no node has the label " + label.str() + ". Name another with --by");
  }

  Simulation simulation(scenario);
  result.backlog = simulation.settle();
  std::vector<std::vector<HostId>> members;
  for (const auto& [value, of_value] : domains) {
    result.domains.push_back({value, std::ssize(of_value)});
    members.push_back(of_value);
  }
  lose_each(scenario, members, lost, result.domains);
  std::ranges::stable_sort(result.domains, std::greater(), [](const Loss& loss) {
    return std::tuple(loss.stranded.size(), loss.stopped_groups.size(), loss.preempted);
  });
  if (on_result) {
    lose_for_good(simulation, domains.at(result.domains.front().value), lost);
    on_result();
  }
  return result;
}

}  // namespace berth::kube::what_if
