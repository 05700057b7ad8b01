#pragma once

#include <span>

#include "kube/analysis/what_if/simulation.h"
#include "kube/analysis/what_if/stopped_groups.h"

namespace berth::kube::what_if {

// What becomes of a lost node's object.
enum class LostNodes : std::uint8_t {
  kUnreachable,   // It stays, with taints, and so its domain still counts for topology spread.
  kOutOfService,  // The same, but its pods are deleted by force and its volumes detached.
  kDeleted,
};

// The loss of all nodes that have one value of the label.
struct Loss {
  Symbol value;
  std::int64_t nodes = 0;
  // How many pods they had, besides those that belong to a node or were terminating.
  std::int64_t displaced = 0;
  // How many pods on other nodes have to make way for those.
  std::int64_t preempted = 0;
  // Of either kind, those that do not run again.
  std::vector<Stranded> stranded;
  std::vector<StoppedGroup> stopped_groups;
};

struct Outage {
  Symbol label;
  // The worst first.
  std::vector<Loss> domains;
  // How many of the nodes lack the label, and so are never lost.
  std::int64_t unlabelled = 0;
  Backlog backlog;

  bool is_survived() const { return domains.front().stranded.empty(); }
};

// Loses each domain of the hosts, alone. The result is that of the worst loss. Throws InputError if
// none of the hosts has the label.
Outage outage(Scenario& scenario, std::span<const HostId> hosts, const Symbol& label,
              LostNodes lost = LostNodes::kUnreachable, const OnResult& on_result = {});

}  // namespace berth::kube::what_if
