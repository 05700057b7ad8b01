#include "kube/analysis/node_books.h"

#include <algorithm>

#include "base/error.h"

namespace berth::kube {
namespace {

void add_usage(std::optional<Amounts>& sum, const Amounts* more) {
  if (more == nullptr) return;
  if (!sum) sum.emplace();
  *sum += *more;
}

Amounts without_devices(const Cluster& cluster, const Amounts& amounts, HostId host) {
  if (cluster.catalog().all<DeviceClass>().empty()) return amounts;
  Amounts kept;
  for (const auto& [resource, amount] : amounts) {
    if (!cluster.leaves_to_devices(resource, host)) kept.at(resource) = amount;
  }
  return kept;
}

}  // namespace

NodeBooks& NodeBooks::operator+=(const NodeBooks& other) {
  nodes += other.nodes;
  pods += other.pods;
  metered_nodes += other.metered_nodes;
  for (const auto account :
       {&NodeBooks::capacity, &NodeBooks::allocatable, &NodeBooks::requested, &NodeBooks::limits,
        &NodeBooks::terminating, &NodeBooks::scoring, &NodeBooks::free, &NodeBooks::metered}) {
    this->*account += other.*account;
  }
  if (other.cluster != nullptr) cluster = other.cluster;
  hosts.insert(hosts.end(), other.hosts.begin(), other.hosts.end());
  add_usage(usage, other.usage ? &*other.usage : nullptr);
  return *this;
}

void sort_fullest_first(std::vector<NamedBooks>& rows, std::string_view key) {
  constexpr std::string_view kUsage = "-usage";
  const bool by_usage = key.ends_with(kUsage);
  const ResourceName resource(key.substr(0, key.size() - (by_usage ? kUsage.size() : 0)));
  if (!resource.is_built_in() && std::ranges::none_of(rows, [&](const NamedBooks& row) {
        return row.books.allocatable.has(resource);
      })) {
    throw InputError("cannot sort by " + std::string(key) + ": no node has such a resource");
  }
  std::ranges::stable_sort(rows, std::greater(), [&](const NamedBooks& row) {
    const NodeBooks& books = row.books;
    const Amount amount = by_usage            ? books.usage.value_or(Amounts())[resource]
                          : resource == kPods ? books.pods
                                              : books.requested[resource];
    const Amount whole = (by_usage ? books.metered : books.allocatable)[resource];
    return static_cast<double>(amount) / static_cast<double>(std::max<Amount>(whole, 1));
  });
}

Amounts resources_in(const Cluster& cluster, Account account, HostId host) {
  Amounts resources;
  for (const auto& [resource, amount] : cluster.ledger().amounts(account, host)) {
    if (resource != kPods && !cluster.leaves_to_devices(resource, host)) {
      resources.at(resource) = amount;
    }
  }
  return resources;
}

NodeBooks books_of(const Cluster& cluster, HostId host) {
  const Node& node = cluster.node(host);
  NodeBooks books{.nodes = 1,
                  .pods = std::ssize(cluster.pods_on(host)),
                  .capacity = node.capacity,
                  .allocatable = node.allocatable,
                  .requested = resources_in(cluster, Account::kUsed, host),
                  .terminating = resources_in(cluster, Account::kTerminating, host),
                  .scoring = resources_in(cluster, Account::kPadded, host)};
  for (const auto& [resource, amount] : node.allocatable) {
    books.free.at(resource) = std::max<Amount>(saturated(cluster.ledger().free(resource, host)), 0);
  }
  for (const PodId id : cluster.pods_on(host)) {
    books.limits += without_devices(cluster, cluster.pod(id).footprint().limits, host);
    add_usage(books.usage, usage_of(cluster, cluster.pod(id)));
  }
  // The node's own figure takes in the system's share too.
  if (const auto* metrics = cluster.catalog().find<NodeMetrics>(node.name)) {
    books.usage = metrics->usage;
  }
  if (books.usage) {
    books.metered_nodes = 1;
    books.metered = node.allocatable;
  }
  if (!cluster.catalog().all<ResourceSlice>().empty()) {
    books.cluster = &cluster;
    books.hosts = {host};
  }
  return books;
}

Amounts largest_pod(const NodeBooks& books) {
  Amounts largest;
  for (const auto& [resource, amount] : books.free) {
    if (resource != kPods && books.free[kPods] > 0) largest.at(resource) = amount;
  }
  return largest;
}

std::string group_by_label(const Node& node, const Symbol& key) {
  const Symbol* value = node.labels.find(key);
  if (value == nullptr) return "";
  return value->empty() ? "(empty)" : value->str();
}

std::map<std::string, NodeBooks> books_by_label(const Cluster& cluster,
                                                std::span<const HostId> hosts, const Symbol& key) {
  std::map<std::string, NodeBooks> groups;
  for (const HostId host : hosts) {
    groups[group_by_label(cluster.node(host), key)] += books_of(cluster, host);
  }
  return groups;
}

std::map<std::string, NodeBooks> books_by_namespace(const Cluster& cluster,
                                                    std::span<const HostId> hosts) {
  std::map<std::string, NodeBooks> groups;
  std::map<std::string_view, HostId> last_host;
  Amounts allocatable;
  for (const HostId host : hosts) {
    allocatable += cluster.node(host).allocatable;
    for (const PodId id : cluster.pods_on(host)) {
      const Pod& pod = cluster.pod(id);
      NodeBooks& books = groups[pod.ns.str()];
      const auto [last, is_first] = last_host.try_emplace(pod.ns.str(), host);
      if (is_first || std::exchange(last->second, host) != host) ++books.nodes;
      ++books.pods;
      const Amounts requests = without_devices(cluster, pod.footprint().requests, host);
      books.requested += requests;
      books.limits += without_devices(cluster, pod.footprint().limits, host);
      if (pod.is_terminating()) books.terminating += requests;
      for (const ResourceName& resource : {kCpu, kMemory}) {
        books.scoring.at(resource) =
            saturated_sum(books.scoring[resource],
                          scored_requests(*pod.spec, cluster.features())[index(resource)]);
      }
      add_usage(books.usage, usage_of(cluster, pod));
    }
  }
  for (auto& [ns, books] : groups) books.allocatable = books.metered = allocatable;
  return groups;
}

const Amounts* usage_of(const Cluster& cluster, const Pod& pod) {
  if (cluster.catalog().all<PodMetrics>().empty()) return nullptr;
  const auto* metrics = cluster.catalog().find<PodMetrics>(Name{pod.ns, Symbol(pod.name)});
  return metrics != nullptr ? &metrics->usage : nullptr;
}

}  // namespace berth::kube
