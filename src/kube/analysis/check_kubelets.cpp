#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/admission/kubelet.h"
#include "kube/analysis/checks.h"

namespace berth::kube {
namespace {

// For each resource, the rejection that leaves the most unexplained.
struct Disagreement {
  struct Worst {
    std::string pod;
    KubeletCount count;
    Amount visible = 0;

    Amount gap() const { return count.used - visible; }
  };

  std::map<std::string, Worst> by_resource;
  std::set<std::string> pods;
};

class Rejections {
 public:
  explicit Rejections(const Cluster& cluster) : cluster_(cluster) {}

  void add(const Symbol& node, const Name& name, const KubeletCount& count) {
    const std::optional<HostId> host = cluster_.find_node(node);
    if (!host) return;
    // The API may go on showing a rejected pod as Pending, and pods from manifests were not there.
    Amount visible = 0;
    for (const PodId id : cluster_.pods_on(*host)) {
      const Pod& pod = cluster_.pod(id);
      if (pod.origin != Origin::kCluster ||
          (pod.ns == name.ns && name.name == pod.name && !pod.started)) {
        continue;
      }
      visible += count.resource == kPods ? 1 : pod.footprint().requests[count.resource];
    }
    if (count.used <= visible) return;
    Disagreement& found = by_host_[*host];
    found.pods.insert(name.str());
    Disagreement::Worst& worst = found.by_resource[count.resource.str()];
    if (count.used - visible > worst.gap()) worst = {name.str(), count, visible};
  }

  void report(Findings& findings) const {
    for (const auto& [host, found] : by_host_) {
      Finding finding{FindingKind::kKubeletDisagrees, node_reference(cluster_.node(host))};
      for (const auto& [name, worst] : found.by_resource) {
        const auto amount = [&, resource = worst.count.resource](Amount value) {
          return describe_amount(resource, value);
        };
        finding.amounts[name] = worst.gap();
        finding.message += fmt::format(
            "{}Its kubelet rejected {} ({} {}) because it counted {} requested of {} allocatable, "
            "which is {} more "
            "than the {} that the visible pods request.",
            finding.message.empty() ? "" : " ", worst.pod, name, amount(worst.count.requested),
            amount(worst.count.used), amount(worst.count.capacity), amount(worst.gap()),
            amount(worst.visible));
      }
      if (found.pods.size() > found.by_resource.size()) {
        finding.message += fmt::format(" It has rejected {} pods so.", found.pods.size());
      }
      finding.advice =
          "The kubelet adds up requests, never usage. The pods that make the difference may have "
          "gone since, or "
          "be known only to the kubelet: compare its own list (`kubectl get --raw "
          "/api/v1/nodes/NAME/proxy/pods`), and cordon the node if it goes on rejecting.";
      findings.push_back(std::move(finding));
    }
  }

 private:
  const Cluster& cluster_;
  std::map<HostId, Disagreement> by_host_;
};

Finding will_fail(const Pod& pod, const Verdict& verdict, const Amounts& shortfall) {
  std::string text = verdict.message;
  text.erase(text.find_last_not_of(". ") + 1);
  return {
      FindingKind::kForcedPodWillFail, "pod/" + pod.full_name(),
      fmt::format("It names the node {}, where it will fail with {}{}: \"{}\".", pod.node.str(),
                  verdict.reason,
                  shortfall.empty() ? "" : fmt::format(" ({} short)", describe(shortfall)), text),
      "No scheduler checks a pod that sets spec.nodeName, and a rejected pod is never moved. Use a "
      "nodeSelector on kubernetes.io/hostname, so that it waits for room instead.",
      by_name(shortfall)};
}

}  // namespace

void check_rejections(const Cluster& cluster, Findings& findings) {
  Rejections rejections(cluster);
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.failure.empty() || pod.origin != Origin::kCluster) return;
    if (const auto count = KubeletCount::find_in(pod.failure->message)) {
      rejections.add(pod.node, {pod.ns, Symbol(pod.name)}, *count);
    }
  });
  for (const auto& [name, event] : cluster.catalog().all<WarningEvent>()) {
    const std::optional<KubeletCount> count = KubeletCount::find_in(event.says.message);
    if (!count || event.says.reason == "FailedScheduling") continue;
    const std::optional<PodId> id = cluster.pods().find(event.about.ns, event.about.name.str());
    const bool is_named = cluster.find_node(event.node).has_value();
    rejections.add(is_named || !id ? event.node : cluster.pod(*id).node, event.about, *count);
  }
  rejections.report(findings);
}

void check_forced_pods(Scenario& scenario, Findings& findings) {
  Cluster& cluster = scenario.cluster();
  for (const auto& [id, shortfall] : scenario.arrivals().shortfalls) {
    findings.push_back(will_fail(cluster.pod(id), *cluster.pod(id).failure, shortfall));
  }

  // The pods that no kubelet has seen yet go before theirs one by one.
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
