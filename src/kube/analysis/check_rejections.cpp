#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/analysis/checks.h"

namespace berth::kube {
namespace {

// One time that a kubelet would not admit a pod.
struct PastRejection {
  Name pod;
  const Verdict* verdict;
  // That of its event. Without an event, when the pod was created or started, whichever is later.
  std::optional<Timestamp> time;
  bool is_event = false;
};
using PastRejections = std::vector<PastRejection>;

bool is_kubelets_rejection(const Verdict& verdict) {
  // The reasons of controllers and of the scheduler all have this word.
  if (verdict.reason.find("Failed") != std::string::npos) return false;
  return WarningEvent::is_evidence(verdict.reason, verdict.message) ||
         verdict.reason.starts_with("OutOf") || verdict.message.starts_with("Pod was rejected") ||
         verdict.message.starts_with("Pod The node had condition");
}

std::map<HostId, PastRejections> rejections_by_node(const Cluster& cluster) {
  std::map<HostId, PastRejections> found;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.failure.empty() || pod.origin != Origin::kCluster) return;
    const std::optional<HostId> host = cluster.find_node(pod.node);
    if (!host || !is_kubelets_rejection(*pod.failure)) return;
    found[*host].push_back(
        {{pod.ns, Symbol(pod.name)}, &*pod.failure, std::max(pod.created, pod.started)});
  });
  for (const auto& [name, event] : cluster.catalog().all<WarningEvent>()) {
    if (!is_kubelets_rejection(event.says)) continue;
    std::optional<HostId> host = cluster.find_node(event.node);
    const std::optional<PodId> id = cluster.pods().find(event.about.ns, event.about.name.str());
    if (!host && id) host = cluster.find_node(cluster.pod(*id).node);
    if (host) found[*host].push_back({event.about, &event.says, event.time, /*is_event=*/true});
  }
  return found;
}

// What the visible pods request of the resource that the kubelet found short.
Amount visible_requests(const Cluster& cluster, HostId host, const Name& rejected,
                        const ResourceName& resource) {
  // The API may go on showing a rejected pod as Pending, and pods from manifests were not there.
  Amount visible = 0;
  for (const PodId id : cluster.pods_on(host)) {
    const Pod& pod = cluster.pod(id);
    if (pod.origin != Origin::kCluster ||
        (pod.ns == rejected.ns && rejected.name == pod.name && !pod.started)) {
      continue;
    }
    visible += resource == kPods ? 1 : pod.footprint().requests[resource];
  }
  return visible;
}

// Why the kubelet's numbers are not those of the present. Empty if they may be.
std::string why_past(const PastRejection& rejection, const Node& node,
                     std::optional<Timestamp> now) {
  // For as long as the API server keeps an event.
  constexpr std::int64_t kRecentSeconds = 3600;
  const std::int64_t age = now && rejection.time ? seconds_between(*rejection.time, *now) : 0;
  std::vector<std::string> reasons;
  if (age > kRecentSeconds) {
    reasons.push_back(
        fmt::format("That was {} ago, at {}.", describe_duration(age), to_string(*rejection.time)));
  }
  const std::optional<KubeletCount> count = KubeletCount::find_in(rejection.verdict->message);
  if (count && count->capacity != node.allocatable[count->resource]) {
    reasons.push_back(
        fmt::format("The node now has {} allocatable.",
                    describe_amount(count->resource, node.allocatable[count->resource])));
  }
  return join(reasons, " ");
}

// The rejections on one node whose numbers the visible pods do not explain. Recent ones count
// before past ones.
class Disagreement {
 public:
  Disagreement(const Scenario& scenario, HostId host)
      : cluster_(scenario.cluster()), now_(scenario.now()), host_(host) {}

  void consider(const PastRejection& rejection) {
    const std::optional<KubeletCount> count = KubeletCount::find_in(rejection.verdict->message);
    if (!count) return;
    const Amount visible = visible_requests(cluster_, host_, rejection.pod, count->resource);
    if (count->used <= visible) return;
    pods_.insert(rejection.pod);
    std::string past = why_past(rejection, cluster_.node(host_), now_);
    if (!past.empty() && has_recent_) return;
    if (past.empty() && !std::exchange(has_recent_, true)) by_resource_.clear();
    Worst& worst = by_resource_[count->resource.str()];
    if (count->used - visible > worst.gap()) {
      worst = {rejection.pod.str(), *count, visible, rejection.time, std::move(past)};
    }
  }

  bool covers(const PastRejection& rejection) const { return pods_.contains(rejection.pod); }

  void report(Findings& findings) const {
    if (pods_.empty()) return;
    Finding finding{FindingKind::kKubeletDisagrees, node_reference(cluster_.node(host_))};
    for (const auto& [name, worst] : by_resource_) {
      const auto amount = [resource = worst.count.resource](Amount value) {
        return describe_amount(resource, value);
      };
      finding.amounts[name] = worst.gap();
      finding.message += fmt::format(
          "{}Its kubelet rejected {} ({} {}) because it counted {} requested of {} allocatable, "
          "which is {} more than the {} that the visible pods request.",
          finding.message.empty() ? "" : " ", worst.pod, name, amount(worst.count.requested),
          amount(worst.count.used), amount(worst.count.capacity), amount(worst.gap()),
          amount(worst.visible));
      if (!worst.past.empty()) finding.message += " " + worst.past;
      finding.time = std::max(finding.time, worst.time);
    }
    finding.is_past = !has_recent_;
    if (pods_.size() > by_resource_.size()) {
      std::vector<std::string> names;
      std::ranges::transform(pods_, std::back_inserter(names), &Name::str);
      finding.message +=
          fmt::format(" It has rejected {} pods so: {}.", names.size(), list_some(names, 5));
    }
    finding.advice =
        "The kubelet adds up requests, never usage. The pods that make the difference may have "
        "gone since, or be known only to the kubelet: compare its own list (`kubectl get --raw "
        "/api/v1/nodes/NAME/proxy/pods`), and cordon the node if it goes on rejecting.";
    findings.push_back(std::move(finding));
  }

 private:
  // The rejection that leaves the most unexplained.
  struct Worst {
    std::string pod;
    KubeletCount count;
    Amount visible = 0;
    std::optional<Timestamp> time;
    std::string past;

    Amount gap() const { return count.used - visible; }
  };

  const Cluster& cluster_;
  std::optional<Timestamp> now_;
  HostId host_;
  bool has_recent_ = false;
  std::map<std::string, Worst> by_resource_;
  std::set<Name> pods_;
};

// The static pods that the kubelet counted, but whose mirrors no scheduler could see yet.
std::vector<std::string> late_mirrors(const Cluster& cluster, HostId host,
                                      const PastRejection& rejection) {
  std::vector<std::string> names;
  const std::optional<KubeletCount> count = KubeletCount::find_in(rejection.verdict->message);
  if (!count || !rejection.time) return names;
  for (const PodId id : cluster.pods_on(host)) {
    const Pod& pod = cluster.pod(id);
    const bool counts = count->resource == kPods || pod.footprint().requests[count->resource] > 0;
    if (pod.is_static && counts && pod.created >= rejection.time) names.push_back(pod.full_name());
  }
  std::ranges::sort(names);
  return names;
}

std::string advice_on_rejection(const Verdict& verdict) {
  const std::string& reason = verdict.reason;
  if (reason == "TopologyAffinityError" || reason == "SMTAlignmentError") {
    return "The scheduler knows nothing of NUMA nodes or whole cores, so it sends the replacement "
           "to the same node. Size the pod to fit the kubelet's topology and CPU policies, or keep "
           "it off the node.";
  }
  if (reason.starts_with("OutOf")) {
    return "The pod came to a node that had no room for it. Look for pods that set spec.nodeName, "
           "a second scheduler, a static pod, or a cut in allocatable.";
  }
  return "The scheduler does not learn from a rejection, and may send the replacement to the same "
         "node. Put right what the message names, or cordon the node. Then delete the failed pods.";
}

// Of the rejections with one reason.
Finding finding_about(const Cluster& cluster, HostId host, const PastRejections& alike) {
  // A pod's status repeats its event, and a StatefulSet's pod comes back under its name.
  std::map<std::string, std::int64_t> events_by_pod;
  for (const PastRejection& each : alike) events_by_pod[each.pod.str()] += each.is_event ? 1 : 0;
  std::vector<std::string> pods;
  std::int64_t times = 0;
  for (const auto& [pod, events] : events_by_pod) {
    pods.push_back(pod);
    times += std::max<std::int64_t>(events, 1);
  }
  const PastRejection& latest = *std::ranges::max_element(alike, {}, &PastRejection::time);
  const Verdict& verdict = *latest.verdict;
  Finding finding{
      times > 1 ? FindingKind::kRepeatedRejection : FindingKind::kPodRejected,
      node_reference(cluster.node(host)),
      fmt::format("Its kubelet rejected {} with {}{}: {}.", list_some(pods, 3), verdict.reason,
                  times > 1 ? fmt::format(", {} times", times) : "", in_quotes(verdict.message)),
      advice_on_rejection(verdict)};
  finding.time = latest.time;
  if (const std::vector<std::string> mirrors = late_mirrors(cluster, host, latest);
      !mirrors.empty()) {
    finding.message += fmt::format(
        " The kubelet counted the static pod {}, whose mirror reached the API server only later.",
        list_some(mirrors, 3));
    finding.advice =
        "A scheduler cannot see a static pod until its mirror exists. Keep a new node tainted "
        "until then, or take the static pods' requests out of allocatable.";
  }
  return finding;
}

}  // namespace

void check_rejections(const Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  for (const auto& [host, rejections] : rejections_by_node(cluster)) {
    Disagreement disagreement(scenario, host);
    for (const PastRejection& rejection : rejections) disagreement.consider(rejection);
    disagreement.report(findings);
    std::map<std::string_view, PastRejections> by_reason;
    for (const PastRejection& rejection : rejections) {
      if (!disagreement.covers(rejection)) {
        by_reason[rejection.verdict->reason].push_back(rejection);
      }
    }
    for (const auto& [reason, alike] : by_reason) {
      findings.push_back(finding_about(cluster, host, alike));
    }
  }
}

}  // namespace berth::kube
