#include "kube/analysis/difference.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/analysis/device_books.h"
#include "kube/analysis/node_books.h"
#include "kube/analysis/node_troubles.h"
#include "kube/analysis/owners.h"
#include "kube/analysis/stranded_gpus.h"
#include "kube/analysis/ties.h"
#include "kube/rules/node_state.h"

namespace berth::kube {
namespace {

Portrait::NodeEntry portray_node(Scenario& scenario, HostId host) {
  const Cluster& cluster = scenario.cluster();
  NodeBooks books = books_of(cluster, host);
  Portrait::NodeEntry entry{.node = cluster.node(host),
                            .pods = books.pods,
                            .requested = std::move(books.requested),
                            .free = std::move(books.free)};
  entry.is_empty = std::ranges::all_of(cluster.pods_on(host),
                                       [&](PodId id) { return belongs_to_node(cluster.pod(id)); });
  if (cluster.catalog().all<ResourceSlice>().empty()) return entry;
  for (const auto& [model, count] :
       count_own_devices(cluster, scenario.engine().view().devices(), {&host, 1})) {
    entry.devices += count.total;
    entry.free_devices += count.free;
  }
  return entry;
}

void portray_pods(const Cluster& cluster, Portrait& portrait) {
  Owners owners(cluster.catalog());
  std::int64_t counted = 0;
  PerResource<Sum> sums;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.is_finished() || (pod.is_terminating() && !pod.holds_room())) return;
    Portrait::WorkloadEntry& entry = portrait.workloads[owners.of(pod)];
    entry.requests += pod.footprint().requests;
    for (const Container& container : pod.spec->containers) entry.images.insert(container.image);
    if (pod.holds_room()) {
      ++entry.placed;
      ++entry.nodes[pod.node];
    } else {
      ++entry.pending;
      portrait.pending.insert(pod.full_name());
    }
    if (belongs_to_node(pod)) return;
    ++counted;
    for (const ResourceName& resource : {kCpu, kMemory}) {
      sums.at(resource) += pod.footprint().requests[resource];
    }
  });
  for (const auto& [resource, sum] : sums) {
    if (sum >= counted) portrait.usual_pod.at(resource) = saturated(sum / counted);
  }
}

// Calls visit(key, in_before, in_after) for each key of either map, in order. A null is absent.
template <typename Map, typename Visit>
void for_each_of_both(const Map& before, const Map& after, Visit visit) {
  auto old = before.begin();
  auto now = after.begin();
  while (old != before.end() || now != after.end()) {
    const bool has_old = old != before.end() && (now == after.end() || !(now->first < old->first));
    const bool has_now = now != after.end() && (old == before.end() || !(old->first < now->first));
    visit(has_old ? old->first : now->first, has_old ? &old->second : nullptr,
          has_now ? &now->second : nullptr);
    if (has_old) ++old;
    if (has_now) ++now;
  }
}

// What a node is, as opposed to what it holds.
std::map<std::string, std::string> traits_of(const Portrait::NodeEntry& entry) {
  const Node& node = entry.node;
  std::map<std::string, std::string> traits;
  for (const auto& [key, value] : node.labels) traits["label " + key.str()] = value.str();
  for (const Taint& taint : *node.taints) {
    if (taint != kUnschedulableTaint) traits.try_emplace("taint " + taint.str());
  }
  for (const auto& [type, status] : node.conditions) traits[type.str()] = status.str();
  for (const auto& [resource, amount] : node.allocatable) {
    traits["allocatable " + resource.str()] = spell_amount(resource, amount);
  }
  if (entry.devices != 0) traits["devices"] = std::to_string(entry.devices);
  if (node.unschedulable) traits.try_emplace("cordon");
  return traits;
}

// Cordoned, or in a state in which it takes no ordinary pod.
bool is_closed(const Node& node) {
  const auto closes = [](const Taint& taint) {
    return state_marked_by(taint) && !may_schedule({}, {taint});
  };
  return node.unschedulable || std::ranges::any_of(*node.taints, closes) || is_not_ready(node);
}

std::vector<std::string> changes_between(const Portrait::NodeEntry& before,
                                         const Portrait::NodeEntry& after) {
  std::vector<std::string> changes;
  if (before.node == after.node && before.devices == after.devices) return changes;
  for_each_of_both(traits_of(before), traits_of(after),
                   [&](const std::string& trait, const std::string* old, const std::string* now) {
                     if (now == nullptr) {
                       changes.push_back(trait + " removed");
                     } else if (old == nullptr) {
                       changes.push_back(trait + (now->empty() ? "" : "=" + *now) + " added");
                     } else if (*old != *now) {
                       changes.push_back(fmt::format("{} from {} to {}", trait, *old, *now));
                     }
                   });
  return changes;
}

std::int64_t moves_between(const Portrait::WorkloadEntry& before,
                           const Portrait::WorkloadEntry& after) {
  std::int64_t stayed = 0;
  for (const auto& [node, pods] : before.nodes) {
    const auto now = after.nodes.find(node);
    if (now != after.nodes.end()) stayed += std::min(pods, now->second);
  }
  return std::min(before.placed, after.placed) - stayed;
}

Difference::Totals totals_of(const Portrait& portrait, const Amounts& usual_pod) {
  Difference::Totals totals{.nodes = std::ssize(portrait.nodes),
                            .pending = std::ssize(portrait.pending),
                            .stranded_gpus = portrait.stranded_gpus};
  for (const auto& [name, entry] : portrait.nodes) {
    totals.empty_nodes += entry.is_empty ? 1 : 0;
    totals.pods += entry.pods;
    totals.allocatable += entry.node.allocatable;
    totals.requested += entry.requested;
    if (is_closed(entry.node)) continue;
    totals.free += entry.free;
    totals.largest.raise_to(largest_pod({.free = entry.free}));
    std::int64_t fitting = entry.free[kPods];
    for (const auto& [resource, amount] : usual_pod) {
      fitting = std::min(fitting, entry.free[resource] / amount);
    }
    totals.usual_pods = saturated_sum(totals.usual_pods, fitting);
    Amounts left;
    for (const auto& [resource, amount] : usual_pod) {
      left.at(resource) = entry.free[resource] - fitting * amount;
    }
    totals.fragments += left;
  }
  return totals;
}

// A finding's message may change with the time alone, so findings match by kind and object.
void add_findings_only_in(const Portrait& own, const Portrait& other, bool is_new,
                          std::vector<Difference::OfFinding>& found) {
  std::map<std::pair<FindingKind, std::string_view>, std::int64_t> known;
  for (const Finding& each : other.findings) ++known[{each.kind, each.object}];
  for (const Finding& each : own.findings) {
    if (known[{each.kind, each.object}]-- <= 0) found.push_back({&each, is_new});
  }
}

}  // namespace

Portrait portray(Scenario& scenario) {
  const Cluster& cluster = scenario.cluster();
  const std::vector<HostId> hosts = cluster.nodes_by_name();
  Portrait portrait{.findings = audit(scenario),
                    .stranded_gpus = find_stranded_gpus(scenario.engine().view(), hosts).stranded};
  for (const HostId host : hosts) {
    portrait.nodes.emplace_hint(portrait.nodes.end(), cluster.node(host).name,
                                portray_node(scenario, host));
  }
  portray_pods(cluster, portrait);
  return portrait;
}

Difference compare(const Portrait& before, const Portrait& after) {
  Difference result{.usual_pod = before.usual_pod.empty() ? after.usual_pod : before.usual_pod};
  result.before = totals_of(before, result.usual_pod);
  result.after = totals_of(after, result.usual_pod);
  for_each_of_both(before.nodes, after.nodes, [&](const Symbol& name, auto* old, auto* now) {
    Difference::OfNode node{name, old, now};
    if (old != nullptr && now != nullptr) {
      node.changes = changes_between(*old, *now);
      const bool holds_the_same = old->pods == now->pods && old->requested == now->requested &&
                                  old->free_devices == now->free_devices;
      if (node.changes.empty() && holds_the_same) return;
    }
    result.nodes.push_back(std::move(node));
  });
  for_each_of_both(
      before.workloads, after.workloads, [&](const std::string& object, auto* old, auto* now) {
        const bool in_both = old != nullptr && now != nullptr;
        if (in_both && *old == *now) return;
        result.workloads.push_back({object, old, now, in_both ? moves_between(*old, *now) : 0});
      });
  add_findings_only_in(after, before, /*is_new=*/true, result.findings);
  add_findings_only_in(before, after, /*is_new=*/false, result.findings);
  std::ranges::set_difference(after.pending, before.pending,
                              std::back_inserter(result.now_pending));
  std::ranges::set_difference(before.pending, after.pending,
                              std::back_inserter(result.no_longer_pending));
  return result;
}

}  // namespace berth::kube
