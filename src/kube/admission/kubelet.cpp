#include "kube/admission/kubelet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::kube {
namespace {

using Rejection = std::optional<Verdict>;

Rejection check_pressure(const Pod& pod, const Node& node) {
  static const Taint memory_taint{.key = Symbol("node.kubernetes.io/memory-pressure")};
  std::vector<std::string> pressures;
  for (const auto& [type, status] : node.conditions) {
    if (status == "True" &&
        (type == "MemoryPressure" || type == "DiskPressure" || type == "PIDPressure")) {
      pressures.push_back(type.str());
    }
  }
  const bool bears_memory_pressure = pod.footprint().qos != QosClass::kBestEffort ||
                                     tolerates(*pod.spec->tolerations, memory_taint);
  if (pressures.empty() || pod.is_critical() ||
      (pressures == std::vector<std::string>{"MemoryPressure"} && bears_memory_pressure)) {
    return std::nullopt;
  }
  return Verdict{"Evicted", fmt::format("The node had condition: [{}]. ", join(pressures, " "))};
}

Rejection check_features(const Cluster& cluster, const Pod& pod, HostId host) {
  const NodeFeatures missing = missing_features(*pod.spec, cluster.node(host), cluster.features());
  if (missing == 0) return std::nullopt;
  return Verdict{"PodFeatureUnsupported",
                 "Pod requires node features that are not available: " + name_features(missing)};
}

Rejection check_placement(const Cluster& cluster, const Pod& pod, HostId host) {
  const auto failed = [](const char* rule, std::string_view why) {
    return Verdict{rule, fmt::format("Predicate {} failed: node(s) {}", rule, why)};
  };
  const Node& node = cluster.node(host);
  if (!pod.spec->node_affinity->allows(node)) {
    return failed("NodeAffinity", "didn't match Pod's node affinity/selector");
  }
  if (!pod.spec->host_ports.empty() && std::ranges::any_of(cluster.pods_on(host), [&](PodId other) {
        return ports_clash(*pod.spec, *cluster.pod(other).spec);
      })) {
    return failed("NodePorts", "didn't have free ports for the requested pod ports");
  }
  if (!pod.is_static && std::ranges::any_of(*node.taints, [&](const Taint& taint) {
        return taint.effect == Effect::kNoExecute && !tolerates(*pod.spec->tolerations, taint);
      })) {
    return failed("TaintToleration", "had taints that the pod didn't tolerate");
  }
  return std::nullopt;
}

// In the order in which the kubelet checks them.
std::vector<KubeletCount> lacking(const Cluster& cluster, const Pod& pod, HostId host) {
  const Node& node = cluster.node(host);
  std::vector<KubeletCount> counts;
  const auto check = [&](const ResourceName& resource, Amount amount) {
    const bool listed =
        node.allocatable.has(resource) || std::ranges::count(node.exhausted, resource) != 0;
    if ((listed || !is_extended(resource)) && amount > cluster.ledger().free(resource, host)) {
      counts.push_back({resource, amount, cluster.ledger().get(Account::kUsed, resource, host),
                        node.allocatable[resource]});
    }
  };
  check(kPods, 1);
  for (const auto& [resource, amount] : pod.footprint().requests) check(resource, amount);
  return counts;
}

// What is still needed once some pods have gone.
class Need {
 public:
  explicit Need(Amounts amounts) : amounts_(std::move(amounts)) {}

  bool is_met() const { return amounts_.empty(); }
  const Amounts& amounts() const { return amounts_; }

  Need without(const Pod& pod) const {
    Amounts left;
    for (const auto& [resource, amount] : amounts_) {
      const Amount freed = resource == kPods ? 1 : pod.footprint().requests[resource];
      if (freed < amount) left.at(resource) = amount - freed;
    }
    return Need(left);
  }
  Need without(const Cluster& cluster, std::span<const PodId> pods) const {
    Need left = *this;
    for (const PodId id : pods) left = left.without(cluster.pod(id));
    return left;
  }
  // How far the pod is from covering it: 0 if it does.
  double distance(const Pod& pod) const {
    double sum = 0;
    for (const auto& [resource, left] : without(pod).amounts_) {
      const double part = static_cast<double>(left) / static_cast<double>(amounts_[resource]);
      sum += part * part;
    }
    return sum;
  }

 private:
  Amounts amounts_;
};

// Each class gives up only what the classes below it cannot: the closest cover, then the smallest.
std::vector<PodId> choose_victims(const Cluster& cluster, const Need& need,
                                  std::array<std::vector<PodId>, 3> by_class) {
  std::vector<PodId> victims;
  for (std::size_t qos = by_class.size(); qos-- > 0;) {
    Need left = need.without(cluster, victims);
    for (std::size_t below = 0; below < qos; ++below) left = left.without(cluster, by_class[below]);
    while (!left.is_met()) {
      const auto chosen = std::ranges::min_element(by_class[qos], {}, [&](PodId id) {
        const Pod& pod = cluster.pod(id);
        const Amounts& requests = pod.footprint().requests;
        return std::tuple(left.distance(pod), requests[kMemory], requests[kCpu], id);
      });
      left = left.without(cluster.pod(*chosen));
      victims.push_back(*chosen);
      by_class[qos].erase(chosen);
    }
  }
  return victims;
}

void make_room(const Cluster& cluster, const Pod& pod, HostId host, KubeletAnswer& answer) {
  std::array<std::vector<PodId>, 3> by_class;
  Need beyond_reach(answer.shortfall);
  for (const PodId id : cluster.pods_on(host)) {
    const Pod& other = cluster.pod(id);
    if (other.is_critical() && other.priority >= pod.priority) continue;
    by_class[static_cast<std::size_t>(other.footprint().qos)].push_back(id);
    beyond_reach = beyond_reach.without(other);
  }
  if (beyond_reach.is_met()) {
    answer.victims = choose_victims(cluster, Need(answer.shortfall), std::move(by_class));
    return;
  }
  std::string list;
  for (const auto& [resource, amount] : beyond_reach.amounts()) {
    list += fmt::format("(res: {}, q: {}), ", resource.str(), amount);
  }
  answer.rejection = {"UnexpectedAdmissionError",
                      "Unexpected error while attempting to recover from admission failure: "
                      "preemption: error finding a set of pods to preempt: no set of running pods "
                      "found to reclaim resources: [" +
                          list + "]"};
}

// One running container without a limit may take all that the node has, whatever the others'
// limits.
Amount most_memory(const PodSpec& spec, Amount whole_node) {
  Quantity limit = spec.pod_level->limits[kMemory];
  if (limit.is_zero()) {
    for (const Container& container : spec.containers) {
      if (container.role == Container::Role::kInit) continue;
      if (container.resources.limits[kMemory].is_zero()) return whole_node;
      limit += container.resources.limits[kMemory];
    }
  }
  return std::min(to_amount(kMemory, limit + (*spec.overhead)[kMemory]), whole_node);
}

}  // namespace

std::optional<Verdict> check_os(const Pod& pod, const Node& node) {
  const Symbol* os = node.labels.find(kOsLabel);
  if (os == nullptr) return std::nullopt;
  if (const Symbol* wanted = pod.labels->find(kOsLabel); wanted != nullptr && *wanted != *os) {
    return Verdict{"PodOSSelectorNodeLabelDoesNotMatch",
                   "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"};
  }
  if (pod.spec->os.empty() || pod.spec->os == *os) return std::nullopt;
  return Verdict{"PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"};
}

KubeletAnswer ask_kubelet(const Cluster& cluster, const Pod& pod, HostId host) {
  KubeletAnswer answer;
  const std::vector<KubeletCount> counts = lacking(cluster, pod, host);
  for (const KubeletCount& count : counts) {
    answer.shortfall.at(count.resource) =
        saturated_sum(count.requested, count.used - count.capacity);
  }
  Rejection& rejection = answer.rejection;
  rejection = check_pressure(pod, cluster.node(host));
  if (!rejection) rejection = check_os(pod, cluster.node(host));
  if (!rejection) rejection = check_features(cluster, pod, host);
  if (!rejection && !counts.empty() && !pod.is_critical()) rejection = counts.front().verdict();
  if (!rejection) rejection = check_placement(cluster, pod, host);
  if (!rejection && !counts.empty()) make_room(cluster, pod, host, answer);
  if (rejection) rejection->message.insert(0, "Pod was rejected: ");
  return answer;
}

std::vector<PodId> eviction_order(const Cluster& cluster, HostId host) {
  // A node that is written by hand may state no capacity.
  const Amount most =
      std::max(cluster.node(host).capacity[kMemory], cluster.node(host).allocatable[kMemory]);
  // Pods over their request go first, then those of lower priority, then the further over.
  std::vector<std::tuple<bool, Priority, Amount, PodId>> ranked;
  for (const PodId id : cluster.pods_on(host)) {
    const Pod& pod = cluster.pod(id);
    if (pod.is_critical()) continue;
    const Amount request = pod.footprint().requests[kMemory];
    const auto* metrics = cluster.catalog().find<PodMetrics>(Name{pod.ns, Symbol(pod.name)});
    const Amount usage =
        metrics != nullptr ? metrics->usage[kMemory] : most_memory(*pod.spec, most);
    ranked.emplace_back(usage <= request, pod.priority, request - usage, id);
  }
  std::ranges::sort(ranked);
  std::vector<PodId> order;
  order.reserve(ranked.size());
  for (const auto& entry : ranked) order.push_back(std::get<PodId>(entry));
  return order;
}

}  // namespace berth::kube
