#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/kubelet.h"
#include "kube/analysis/checks.h"
#include "kube/analysis/listing.h"
#include "kube/analysis/node_books.h"
#include "kube/analysis/percent.h"
#include "kube/cluster/pod_claims.h"
#include "kube/scheduler/likeness.h"

namespace berth::kube {
namespace {

using enum FindingKind;

// Shares of allocatable. They are set wide apart, so that an ordinary node gives no finding.
constexpr double kMuchPadding = 0.25;
constexpr double kFull = 0.8;
constexpr double kWideGap = 0.4;
constexpr double kNearEviction = 0.85;
constexpr double kUnrequested = 0.15;

double share(const Node& node, const ResourceName& resource, Amount amount) {
  const Amount allocatable = node.allocatable[resource];
  return allocatable == 0 ? 0 : static_cast<double>(amount) / static_cast<double>(allocatable);
}

// Whether something other than the scheduler hands the resource out.
bool is_left_to_others(const Config& config, const ResourceName& resource) {
  Footprint asking;
  asking.requests.at(resource) = 1;
  return std::ranges::any_of(config.profiles, [&](const Profile& profile) {
    if (profile.room_rule() == nullptr) return false;
    bool is_needed = false;
    profile.room_rule()->for_each_need(
        asking, [&](const ResourceName& need, Amount) { is_needed |= need == resource; });
    return !is_needed;
  });
}

// Whether devices stand in for the resource. Without DeviceClasses, the pods' own status tells.
bool comes_from_devices(const Cluster& cluster, const ResourceName& resource, HostId host) {
  const auto is_served = [&](PodId id) {
    const Pod& pod = cluster.pod(id);
    return pod.footprint().requests[resource] == 0 || claim_name(pod, {}).has_value();
  };
  return cluster.leaves_to_devices(resource, host) ||
         (!resource.is_built_in() && cluster.node(host).allocatable[resource] == 0 &&
          std::ranges::all_of(cluster.pods_on(host), is_served));
}

void check_overcommitted(const Scenario& scenario, HostId host, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  const Node& node = cluster.node(host);
  Amounts excess;
  std::vector<std::string> parts;
  for (const auto& [resource, used] : cluster.ledger().amounts(Account::kUsed, host)) {
    if (used <= node.allocatable[resource] || comes_from_devices(cluster, resource, host)) continue;
    // A kubelet checks only the extended resources that its node lists.
    const bool is_listed =
        node.allocatable.has(resource) || std::ranges::count(node.exhausted, resource) != 0;
    if (!is_listed && is_left_to_others(scenario.config(), resource)) continue;
    excess.at(resource) = used - node.allocatable[resource];
    parts.push_back(fmt::format("{} {} of {}", resource.str(), describe_amount(resource, used),
                                describe_amount(resource, node.allocatable[resource])));
  }
  if (excess.empty()) return;
  findings.push_back(
      {kOvercommitted, node_reference(node),
       fmt::format("Its pods request more than is allocatable ({}), which is {} too much.",
                   join(parts, "; "), describe(excess)),
       "Move pods off the node: its kubelet will fail some of them when it next starts. Look "
       "for pods that set spec.nodeName, a second scheduler, or a cut in allocatable. "
       "`berth run --guard` stops the first two, but for what it misses while it is away.",
       by_name(excess)});
}

void check_padding(const Cluster& cluster, HostId host, Findings& findings) {
  const Node& node = cluster.node(host);
  Amounts requested;
  Amounts padded;
  Amounts padding;
  bool is_much = false;
  for (const ResourceName& resource : {kCpu, kMemory}) {
    requested.at(resource) = cluster.ledger().get(Account::kUsed, resource, host);
    padded.at(resource) = cluster.ledger().get(Account::kPadded, resource, host);
    const Amount more = padded[resource] - requested[resource];
    if (more > 0) padding.at(resource) = more;
    is_much = is_much || share(node, resource, more) >= kMuchPadding;
  }
  if (!is_much) return;
  std::int64_t bare = 0;
  for (const PodId id : cluster.pods_on(host)) {
    bare += std::ranges::count_if(cluster.pod(id).spec->containers, [](const Container& container) {
      return !container.resources.requests.has(kCpu) || !container.resources.requests.has(kMemory);
    });
  }
  findings.push_back(
      {kInflatedScoring, node_reference(node),
       fmt::format(
           "It holds {} but scores as if it held {}, because scoring counts 100m and 200Mi where a "
           "request is missing ({} here).",
           describe(requested), describe(padded), counted(bare, "container")),
       "Nothing is overbooked, but new pods shun the node. Give those containers requests, however "
       "small.",
       by_name(padding)});
}

void check_usage(const Cluster& cluster, HostId host, Findings& findings) {
  const Node& node = cluster.node(host);
  const NodeBooks books = books_of(cluster, host);
  if (!books.usage) return;
  const auto figures = [&](const ResourceName& resource) {
    const Amount requested = books.requested[resource];
    const Amount used = (*books.usage)[resource];
    const Amount whole = node.allocatable[resource];
    return fmt::format("{} is {} requested ({}) and {} used ({})", resource.str(),
                       percent(requested, whole), describe_amount(resource, requested),
                       percent(used, whole), describe_amount(resource, used));
  };
  Amounts idle;
  std::vector<std::string> parts;
  for (const ResourceName& resource : {kCpu, kMemory}) {
    const Amount gap = books.requested[resource] - (*books.usage)[resource];
    if (books.usage->has(resource) && share(node, resource, books.requested[resource]) >= kFull &&
        share(node, resource, gap) >= kWideGap) {
      idle.at(resource) = gap;
      parts.push_back(figures(resource));
    }
  }
  if (!idle.empty()) {
    findings.push_back(
        {kIdleRequests, node_reference(node),
         fmt::format("It is full to the scheduler and idle on a dashboard: {}.", join(parts, "; ")),
         "Scheduling goes by requests alone. `berth nodes NAME` shows which pods request "
         "far more than they use; check their peaks before lowering anything.",
         by_name(idle)});
  }

  const Amount over = (*books.usage)[kMemory] - books.requested[kMemory];
  if (share(node, kMemory, (*books.usage)[kMemory]) < kNearEviction ||
      share(node, kMemory, over) < kUnrequested) {
    return;
  }
  std::vector<PodId> first = eviction_order(cluster, host);
  first.resize(std::min<std::size_t>(first.size(), 3));
  findings.push_back(
      {kEvictionRisk,
       node_reference(node),
       fmt::format(
           "It has room to the scheduler and little in fact: {}.{}", figures(kMemory),
           first.empty()
               ? ""
               : fmt::format(" First to be evicted{}: {}.",
                             cluster.catalog().all<PodMetrics>().empty() ? ", going by limits" : "",
                             list_pods(cluster, first, 3))),
       "Raise the memory requests of the pods that use more than they ask for, so that no more are "
       "sent there.",
       {{"memory", over}}});
}

// For each host, a waiting pod that fits no node now and would fit there without the terminating
// pods.
std::map<HostId, PodId> kept_waiting(Scenario& scenario, const std::vector<PodId>& terminating) {
  Cluster& cluster = scenario.cluster();
  absl::flat_hash_set<Likeness> seen;
  std::vector<PodId> stuck;
  for (const PodId id : scenario.arrivals().waiting) {
    const bool is_first = seen.emplace(cluster.pod(id)).second;
    if (is_first && !scenario.engine().decide(id, kIfItFitsNow).fits_now()) stuck.push_back(id);
  }
  std::map<HostId, PodId> waiting;
  if (stuck.empty()) return waiting;
  HostSet unclaimed(cluster.ledger().width());
  const Cluster::Trial trial(cluster);
  for (const PodId id : terminating) {
    unclaimed.insert(*cluster.host_of(id));
    remove_pod(cluster, id);
  }
  for (const PodId id : stuck) {
    HostSet wanted = unclaimed;
    scenario.engine().keep_feasible(cluster.pod(id), wanted);
    for (const HostId host : wanted) waiting.emplace(host, id);
    unclaimed -= wanted;
  }
  return waiting;
}

}  // namespace

void check_nodes(const Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  const bool has_metrics =
      !cluster.catalog().all<NodeMetrics>().empty() || !cluster.catalog().all<PodMetrics>().empty();
  const auto reads = [](const Plugin& plugin) {
    return plugin.rule->reads_annotation(kAvoidPodsAnnotation);
  };
  const std::vector<Profile>& profiles = scenario.config().profiles;
  const std::string_view reader = std::ranges::find_if(profiles.front().all(), reads)->name();
  const bool reads_annotation = std::ranges::any_of(profiles, [&](const Profile& profile) {
    return std::ranges::any_of(profile.point_scorers(),
                               [&](const auto& each) { return reads(*each.plugin); });
  });
  for (const HostId host : cluster.nodes()) {
    check_overcommitted(scenario, host, findings);
    check_padding(cluster, host, findings);
    if (has_metrics) check_usage(cluster, host, findings);
    if (cluster.node(host).avoided && !reads_annotation) {
      findings.push_back(
          {kIgnoredAnnotation, node_reference(cluster.node(host)),
           "It has the annotation scheduler.alpha.kubernetes.io/preferAvoidPods, which "
           "kube-scheduler no longer reads, so the pods that it names still go there.",
           fmt::format("Use a PreferNoSchedule taint instead, or enable berth's {} plugin.",
                       reader)});
    }
  }
}

void check_terminating(Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  std::map<HostId, std::vector<PodId>> leaving;
  std::vector<PodId> all;
  for (const HostId host : cluster.nodes()) {
    if (cluster.ledger().get(Account::kTerminating, kPods, host) == 0) continue;
    for (const PodId id : cluster.pods_on(host)) {
      if (!cluster.pod(id).is_terminating()) continue;
      leaving[host].push_back(id);
      all.push_back(id);
    }
  }
  if (all.empty()) return;
  const std::map<HostId, PodId> waiting = kept_waiting(scenario, all);
  for (auto& [host, pods] : leaving) {
    std::ranges::sort(pods);
    std::int64_t overdue = 0;
    for (const PodId id : pods) {
      if (scenario.now()) {
        overdue = std::max(overdue, seconds_between(*cluster.pod(id).deadline, *scenario.now()));
      }
    }
    if (overdue == 0 && !waiting.contains(host)) continue;
    const Amounts held = resources_in(cluster, Account::kTerminating, host);
    std::string message = fmt::format("{} still held by the terminating {}",
                                      held.empty() ? "A place is" : "It has " + describe(held),
                                      list_pods(cluster, pods, 3));
    if (overdue > 0) {
      message += fmt::format(", {} past the grace period", describe_duration(overdue));
    }
    if (waiting.contains(host)) {
      message +=
          fmt::format("; {} would fit there otherwise", cluster.pod(waiting.at(host)).full_name());
    }
    findings.push_back(
        {kTerminatingHoldsRoom, node_reference(cluster.node(host)), message + ".",
         overdue > 0 ? "Look at the pods' finalizers, and at whether the node's kubelet is running."
                     : "The room comes free when they have gone. Leave it out of any sum that is "
                       "meant to last.",
         by_name(held)});
  }
}

}  // namespace berth::kube
