#include <fmt/core.h>

#include <algorithm>

#include "kube/admission/kubelet.h"
#include "kube/admission/startup.h"
#include "kube/analysis/checks.h"

namespace berth::kube {
namespace {

Finding will_fail(const Pod& pod, const Verdict& verdict, const Amounts& shortfall) {
  return {
      FindingKind::kForcedPodWillFail, "pod/" + pod.full_name(),
      fmt::format("It names the node {}, where it will fail with {}{}: {}.", pod.node.str(),
                  verdict.reason,
                  shortfall.empty() ? "" : fmt::format(" ({} short)", describe(shortfall)),
                  in_quotes(verdict.message)),
      "No scheduler checks a pod that sets spec.nodeName, and a rejected pod is never moved. Use a "
      "nodeSelector on kubernetes.io/hostname, so that it waits for room instead.",
      by_name(shortfall)};
}

}  // namespace

void check_startup(Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  cluster.pods().for_each([&](PodId id, const Pod& pod) {
    if (pod.phase != Phase::kPending || pod.is_terminating() || pod.node.empty() ||
        !may_not_start(cluster, pod)) {
      return;
    }
    const std::optional<HostId> host = cluster.find_node(pod.node);
    const std::optional<std::string> why =
        host ? why_not_start(scenario.engine().view(), id, *host) : std::nullopt;
    if (!why) return;
    findings.push_back(
        {FindingKind::kPodWillNotStart, "pod/" + pod.full_name(),
         fmt::format("It holds room on {}, but will not start there: {}.", pod.node.str(), *why),
         "A pod that has a node is never moved. If an old pod has its volume, give the Deployment "
         "the strategy Recreate. If a driver is missing, install it. If the pod sets "
         "spec.nodeName, use a nodeSelector on kubernetes.io/hostname instead."});
  });
}

void check_forced_pods(Scenario& scenario, Findings& findings) {
  Cluster& cluster = scenario.cluster();
  for (const auto& [id, shortfall] : scenario.arrivals().shortfalls) {
    findings.push_back(will_fail(cluster.pod(id), *cluster.pod(id).failure, shortfall));
  }

  // The pods that no kubelet has seen yet are put to their kubelets one by one, the oldest first.
  std::vector<std::pair<PodId, HostId>> unseen;
  cluster.pods().for_each([&](PodId id, const Pod& pod) {
    if (pod.phase != Phase::kPending || pod.started || pod.origin != Origin::kCluster ||
        pod.is_terminating() || pod.is_static) {
      return;
    }
    if (const std::optional<HostId> host = cluster.find_node(pod.node)) {
      unseen.emplace_back(id, *host);
    }
  });
  std::ranges::stable_sort(unseen, {},
                           [&](const auto& each) { return cluster.pod(each.first).created; });
  const Cluster::Trial trial(cluster);
  std::vector<Pod> stored;
  for (const auto& [id, host] : unseen) {
    stored.push_back(cluster.pod(id));
    cluster.unbind(id);
  }
  for (std::size_t i = 0; i < unseen.size(); ++i) {
    const auto [id, host] = unseen[i];
    const KubeletAnswer answer = ask_kubelet(cluster, cluster.pod(id), host);
    if (answer.rejection) {
      findings.push_back(will_fail(stored[i], *answer.rejection, answer.shortfall));
    } else {
      cluster.put(std::move(stored[i]));
    }
  }
}

}  // namespace berth::kube
