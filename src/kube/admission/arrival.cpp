#include "kube/admission/arrival.h"

#include <fmt/core.h>

#include "base/intern.h"
#include "kube/admission/claims.h"
#include "kube/admission/create_failures.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/injection.h"
#include "kube/admission/kubelet.h"
#include "kube/admission/object_quota.h"
#include "kube/admission/replicator.h"
#include "kube/admission/scale.h"
#include "kube/cluster/budgets.h"

namespace berth::kube {
namespace {

KubeletAnswer answer_for(const Cluster& cluster, const Pod& pod) {
  if (const auto host = cluster.find_node(pod.node)) return ask_kubelet(cluster, pod, *host);
  return {Verdict{"NodeNotFound", fmt::format("node \"{}\" not found", pod.node.str())}};
}

void go_to_kubelet(Cluster& cluster, ApiServer& server, PodId id, Arrivals& arrivals) {
  KubeletAnswer answer = answer_for(cluster, cluster.pod(id));
  if (answer.rejection) {
    server.quotas().release(cluster.pod(id), cluster);
    release_claims(cluster, cluster.pod(id), /*is_gone=*/true);
    cluster.update(id, [&](Pod& pod) {
      pod.phase = Phase::kFailed;
      pod.failure = intern(*answer.rejection);
    });
    server.quotas().charge(cluster.pod(id), cluster);
    arrivals.settled.push_back({id, Status::kRejected, {}, Symbol(answer.rejection->message)});
    arrivals.shortfalls[id] = answer.shortfall;
    return;
  }
  for (const PodId victim : answer.victims) {
    if (evict(cluster, victim)) arrivals.waiting.push_back(victim);
  }
  cluster.update(id, [](Pod& pod) { pod.phase = Phase::kPending; });
  join_claims(cluster, cluster.pod(id));
  arrivals.settled.push_back(
      {id, Status::kScheduled, cluster.host_of(id), {}, std::move(answer.victims)});
}

}  // namespace

void arrive(Cluster& cluster, ApiServer& server, PodId id, Arrivals& arrivals) {
  std::optional<std::string> refusal;
  cluster.update(id, [&](Pod& pod) {
    refusal = server.admit(pod);
    if (!refusal && pod.node.empty()) pod.phase = Phase::kPending;
  });
  const Pod& pod = cluster.pod(id);
  if (refusal) {
    arrivals.settled.push_back({id, Status::kRefused, {}, Symbol(*refusal)});
  } else if (!pod.node.empty()) {
    go_to_kubelet(cluster, server, id, arrivals);
  } else if (pod.is_waiting()) {
    arrivals.waiting.push_back(id);
  }
}

Arrivals arrive(Cluster& cluster) {
  Arrivals arrivals;
  OwnedPods owned = pods_by_workload(cluster);
  settle_replicas(cluster, owned);
  learn_injections(cluster, owned, arrivals.doubts);
  arrivals.create_failures = believe_create_failures(cluster, owned, arrivals.doubts);
  arrivals.refused_objects = charge_new_objects(cluster, arrivals.doubts);
  settle_new_claims(cluster);
  settle_new_device_claims(cluster);
  Expansion expansion = expand_workloads(cluster, std::move(owned));
  arrivals.revisions = std::move(expansion.revisions);
  // Counted now, since a kubelet's victims will be waiting too, and are added as they fall.
  std::erase_if(expansion.order, [&](PodId id) {
    return cluster.pod(id).phase != Phase::kNew && !cluster.pod(id).is_waiting();
  });
  std::optional<ApiServer> server;
  for (const PodId id : expansion.order) {
    if (cluster.pod(id).phase != Phase::kNew) {
      arrivals.waiting.push_back(id);
    } else {
      arrive(cluster, server ? *server : server.emplace(cluster), id, arrivals);
    }
  }
  settle_new_budgets(cluster);
  return arrivals;
}

}  // namespace berth::kube
