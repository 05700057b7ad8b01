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

// The spec with the requests that the kubelet has granted, in place of those that a resize asks
// for.
Interned<PodSpec> as_granted(const Interned<PodSpec>& asked) {
  if (asked->resize.empty()) return asked;
  return respec(asked, [](PodSpec& spec) {
    for (Container& container : spec.containers) {
      if (!container.grant->allocated) continue;
      for (const auto& [resource, quantity] : *container.grant->allocated) {
        container.resources.requests.at(resource) = quantity;
      }
    }
  });
}

// The books count each resize at once. The kubelet counts one only when it has room for all of it.
Amounts deferred_growth(const Cluster& cluster, HostId host) {
  std::vector<Amounts> growths;
  Amounts deferred;
  for (const PodId id : cluster.pods_on(host)) {
    const Pod& pod = cluster.pod(id);
    if (pod.spec->resize.empty()) continue;
    const Interned<PodSpec> granted = as_granted(pod.spec);
    Amounts& growth = growths.emplace_back();
    for (const auto& [resource, amount] : pod.footprint().requests) {
      const Amount more = amount - granted->footprint.requests[resource];
      if (more <= 0) continue;
      growth.at(resource) = more;
      deferred.at(resource) = saturated_sum(deferred[resource], more);
    }
  }
  for (const Amounts& growth : growths) {
    const bool fits = std::ranges::all_of(growth, [&](const Amounts::Entry& more) {
      return more.value - deferred[more.resource] <= cluster.ledger().free(more.resource, host);
    });
    if (!fits) continue;
    for (const auto& [resource, more] : growth) deferred.at(resource) -= more;
  }
  return deferred;
}

// In the order in which the kubelet checks them.
std::vector<KubeletCount> lacking(const Cluster& cluster, const Pod& pod, HostId host) {
  const Node& node = cluster.node(host);
  const Amounts deferred = deferred_growth(cluster, host);
  std::vector<KubeletCount> counts;
  const auto check = [&](const ResourceName& resource, Amount amount) {
    const bool listed =
        node.allocatable.has(resource) || std::ranges::count(node.exhausted, resource) != 0;
    if (!listed && is_extended(resource)) return;
    if (amount - deferred[resource] <= cluster.ledger().free(resource, host)) return;
    const Amount used = cluster.ledger().get(Account::kUsed, resource, host) - deferred[resource];
    counts.push_back({resource, amount, used, node.allocatable[resource]});
  };
  check(kPods, 1);
  for (const auto& [resource, amount] : pod.footprint().requests) check(resource, amount);
  return counts;
}

// A pod that a critical one may displace.
struct Candidate {
  PodId id;
  Amounts frees;
};
using Candidates = std::vector<Candidate>;

// What the kubelet expects of stopping a pod, which may be less than it counts for it. Pod-level
// resources hide all of the containers' requests, and overhead is added only to a request.
Amounts expected_back(const Pod& pod) {
  const Interned<PodSpec> spec = as_granted(pod.spec);
  ResourceList requests =
      spec->pod_level.empty() ? container_requests(*spec) : spec->pod_level->requests;
  for (const auto& [resource, quantity] : *spec->overhead) {
    if (!requests[resource].is_zero()) requests.at(resource) += quantity;
  }
  Amounts amounts = to_amounts(requests);
  amounts.at(kPods) = 1;
  return amounts;
}

// The kubelet has a static pod's priority only from its file, and does not look up a class. The
// mirror does not show whether the file states one, and those that do tend to state the highest.
bool may_displace(const Pod& pod, const Pod& other) {
  return !other.is_critical() || (!other.is_static && other.priority < pod.priority);
}

// What is still needed once some pods have gone.
class Need {
 public:
  explicit Need(Amounts amounts) : amounts_(std::move(amounts)) {}

  bool is_met() const { return amounts_.empty(); }
  const Amounts& amounts() const { return amounts_; }

  Need without(const Candidate& pod) const {
    Amounts left;
    for (const auto& [resource, amount] : amounts_) {
      const Amount freed = pod.frees[resource];
      if (freed < amount) left.at(resource) = amount - freed;
    }
    return Need(left);
  }
  Need without(const Candidates& pods) const {
    Need left = *this;
    for (const Candidate& pod : pods) left = left.without(pod);
    return left;
  }
  // How far the pod is from covering it: 0 if it does.
  double distance(const Candidate& pod) const {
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
std::vector<PodId> choose_victims(Need need, std::array<Candidates, 3> by_class) {
  std::vector<PodId> victims;
  for (std::size_t qos = by_class.size(); qos-- > 0;) {
    Need left = need;
    for (std::size_t below = 0; below < qos; ++below) left = left.without(by_class[below]);
    while (!left.is_met()) {
      const auto chosen = std::ranges::min_element(by_class[qos], {}, [&](const Candidate& pod) {
        return std::tuple(left.distance(pod), pod.frees[kMemory], pod.frees[kCpu], pod.id);
      });
      left = left.without(*chosen);
      need = need.without(*chosen);
      victims.push_back(chosen->id);
      by_class[qos].erase(chosen);
    }
  }
  return victims;
}

void make_room(const Cluster& cluster, const Pod& pod, HostId host, KubeletAnswer& answer) {
  std::array<Candidates, 3> by_class;
  Need beyond_reach(answer.shortfall);
  for (const PodId id : cluster.pods_on(host)) {
    const Pod& other = cluster.pod(id);
    if (!may_displace(pod, other)) continue;
    Candidates& peers = by_class[static_cast<std::size_t>(other.footprint().qos)];
    peers.push_back({id, expected_back(other)});
    beyond_reach = beyond_reach.without(peers.back());
  }
  if (beyond_reach.is_met()) {
    answer.victims = choose_victims(Need(answer.shortfall), std::move(by_class));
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
  const Symbol* wanted = pod.labels->find(kOsLabel);
  if (wanted == nullptr && pod.spec->os.empty()) return std::nullopt;
  const Symbol* os = node.labels.find(kOsLabel);
  if (os == nullptr) return std::nullopt;
  if (wanted != nullptr && *wanted != *os) {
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
