#include "kube/analysis/what_if/simulation.h"

#include <algorithm>

#include "base/intern.h"
#include "kube/admission/claims.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/ownership.h"
#include "kube/scheduler/groups/gang_decision.h"

namespace berth::kube::what_if {
namespace {

bool is_queued(const Catalog& catalog, const Pod& pod) {
  const Workload* job = job_of(catalog, pod);
  return job != nullptr && !job->queue.empty();
}

}  // namespace

Backlog Simulation::settle(bool with_queued) {
  const auto conclude = [this](const Outcome& outcome) {
    if (outcome.runs()) {
      start(outcome.pod);
    } else if (!cluster().pod(outcome.pod).is_waiting()) {
      hopeless_.push_back(outcome);
    }
  };
  for (const Outcome& outcome : scenario_.arrivals().settled) {
    if (cluster().pods().contains(outcome.pod)) conclude(outcome);
  }
  std::vector<PodId> waiting = scenario_.arrivals().waiting;
  std::erase_if(waiting, [&](PodId id) {
    return !cluster().pods().contains(id) ||
           (!with_queued && is_queued(cluster().catalog(), cluster().pod(id)));
  });
  for (const PodId id : waiting) {
    const auto is_of_kueue = [](const Symbol& gate) { return gate.str().starts_with("kueue."); };
    if (with_queued && std::ranges::all_of(*cluster().pod(id).spec->gates, is_of_kueue)) {
      lift_gates(cluster(), id);
    }
  }
  Backlog backlog;
  for (const Outcome& outcome : schedule(std::move(waiting))) {
    if (outcome.host) {
      ++backlog.placed;
    } else {
      ++backlog.pending;
    }
    conclude(outcome);
  }
  return backlog;
}

std::vector<PodId> Simulation::waiting(bool with_queued) {
  std::vector<PodId> pods;
  cluster().pods().for_each([&](PodId id, const Pod& pod) {
    if (pod.is_waiting() && (with_queued || !is_queued(cluster().catalog(), pod))) {
      pods.push_back(id);
    }
  });
  std::ranges::stable_sort(pods, {}, [this](PodId id) { return queue_rank(cluster().pod(id)); });
  return pods;
}

Submission Simulation::submit(ApiServer& server, Pod pod) {
  if (pod.phase != Phase::kNew) {
    if (const auto refusal = server.admit_copy(pod)) return {.refusal = Symbol(*refusal)};
    return {cluster().put(std::move(pod))};
  }
  const PodId id = cluster().put(std::move(pod));
  Arrivals arrivals;
  arrive(cluster(), server, id, arrivals);
  if (arrivals.settled.empty()) return {id};
  if (arrivals.settled.front().host) {
    return {.pod = id, .victims = arrivals.settled.front().victims};
  }
  remove_pod(cluster(), id);
  return {.refusal = arrivals.settled.front().message};
}

Symbol Simulation::trouble_on_node(PodId id) {
  Outcome outcome{id, Status::kScheduled, cluster().host_of(id)};
  hand_to_kubelet(cluster(), engine(), outcome);
  return outcome.message;
}

Symbol Simulation::readmit(ApiServer& server, PodId id) {
  Pod replacement = cluster().pod(id);
  server.quotas().release(replacement, cluster());
  const std::optional<std::string> refusal = server.admit_copy(replacement);
  if (refusal) replacement.phase = Phase::kNew;
  if (replacement != cluster().pod(id)) {
    cluster().update(id, [&](Pod& pod) { pod = std::move(replacement); });
  }
  return Symbol(refusal.value_or(""));
}

Outcome Simulation::obstacle(PodId id) {
  const Decision decision = decide_in_group(cluster(), engine(), id, {Ask::Otherwise::kExplain});
  return {.pod = id, .status = decision.status(), .message = Symbol(decision.message())};
}

void Simulation::start(PodId id) {
  if (!cluster().pod(id).holds_room()) return;
  cluster().update(id, [](Pod& pod) {
    pod.phase = Phase::kRunning;
    pod.ready = true;
  });
  if (cluster().pod(id).spec->has_claims()) provision_claims_in_use(cluster(), cluster().pod(id));
}

void Simulation::cordon(HostId host) {
  Node node = cluster().node(host);
  node.unschedulable = true;
  taint(node, kUnschedulableTaint);
  cluster().put(std::move(node));
}

Stranded Simulation::stranded(const Outcome& outcome) {
  const Pod& pod = cluster().pod(outcome.pod);
  return {pod.full_name(), owner_reference(cluster().catalog(), pod), outcome.message,
          outcome.status == Status::kUnsupported};
}

bool is_control_plane(const Node& node) {
  static const Symbol role("node-role.kubernetes.io/control-plane");
  static const Symbol former_role("node-role.kubernetes.io/master");
  return std::ranges::any_of(std::array{role, former_role}, [&](const Symbol& key) {
    return node.labels.find(key) != nullptr ||
           std::ranges::count(*node.taints, key, &Taint::key) != 0;
  });
}

std::vector<PodId> sorted_pods_on(const Cluster& cluster, HostId host) {
  std::vector<PodId> pods(cluster.pods_on(host).begin(), cluster.pods_on(host).end());
  std::ranges::sort(pods);
  return pods;
}

PodsPerNode count_per_node(const Cluster& cluster, std::span<const HostId> hosts) {
  std::vector<std::int64_t> counts(cluster.ledger().width());
  for (const HostId host : hosts) ++counts[index(host)];
  PodsPerNode named;
  for (std::size_t row = 0; row < counts.size(); ++row) {
    if (counts[row] == 0) continue;
    named.emplace_hint(named.end(), cluster.node(host_at(row)).name, counts[row]);
  }
  return named;
}

void taint(Node& node, const Taint& added) {
  if (std::ranges::count(*node.taints, added) != 0) return;
  node.taints = edited(node.taints, [&](Taints& taints) { taints.push_back(added); });
}

}  // namespace berth::kube::what_if
