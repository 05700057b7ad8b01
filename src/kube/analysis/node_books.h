#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// The competing counts of one node, or of several added up. Only capacity, allocatable and free
// have an amount of `pods`.
struct NodeBooks {
  std::int64_t nodes = 0;
  std::int64_t pods = 0;
  Amounts capacity;
  Amounts allocatable;
  Amounts requested;
  Amounts limits;
  // Part of `requested`.
  Amounts terminating;
  // Cpu and memory as scoring sees them.
  Amounts scoring;
  // Never negative: what one node is over does not take from another's room.
  Amounts free;
  // nullopt without metrics.
  std::optional<Amounts> usage;
  // The nodes that have metrics, and their allocatable: what `usage` is a share of.
  std::int64_t metered_nodes = 0;
  Amounts metered;

  // The nodes themselves, in a cluster that has devices. One device may serve several nodes, so
  // devices cannot be added up.
  const Cluster* cluster = nullptr;
  std::vector<HostId> hosts;

  NodeBooks& operator+=(const NodeBooks& other);
};

// A node, or a group.
struct NamedBooks {
  std::string name;
  NodeBooks books;
};

// By the share of allocatable that is requested of a resource, as in "cpu", or used, as in
// "cpu-usage". Throws InputError if no node has the resource.
void sort_fullest_first(std::vector<NamedBooks>& rows, std::string_view key);

NodeBooks books_of(const Cluster& cluster, HostId host);
// One of the ledger's accounts, without the number of pods and what devices stand in for.
Amounts resources_in(const Cluster& cluster, Account account, HostId host);
// What the largest pod that still fits may request. Empty if the node has its fill of pods.
Amounts largest_pod(const NodeBooks& books);

// The name of the node's group by a label: its value, "(empty)" for an empty one, as a role has, or
// the empty text if the node lacks the label.
std::string group_by_label(const Node& node, const Symbol& key);
// The books of the nodes in each of those groups.
std::map<std::string, NodeBooks> books_by_label(const Cluster& cluster,
                                                std::span<const HostId> hosts, const Symbol& key);
// What each namespace holds on the nodes, against the allocatable of them all.
std::map<std::string, NodeBooks> books_by_namespace(const Cluster& cluster,
                                                    std::span<const HostId> hosts);

// Null without PodMetrics for it.
const Amounts* usage_of(const Cluster& cluster, const Pod& pod);

}  // namespace berth::kube
