#pragma once

#include "kube/scheduler/groups/gang.h"

namespace berth::kube {

// How many members a search places.
enum class Extent : std::uint8_t { kNeeded, kAllThatFit };

struct GangSearch {
  // In the order in which to commit them. Empty if no way was found.
  std::vector<Placement> placements;
  // It has given up before it had tried every way.
  bool is_cut_short = false;

  explicit operator bool() const { return !placements.empty(); }
};

// Finds nodes for a gang without a fault, as the books are, and leaves them so. Of `ask`, it heeds
// `within` and `scores`. The placements can be committed once the members' nominations are gone.
GangSearch search_gang(Cluster& cluster, Engine& engine, const Gang& gang, Extent extent,
                       const Ask& ask = {});

// So that no member stands in another's way.
void withdraw_nominations(Cluster& cluster, std::span<const PodId> pods);

// The domains of the unit's required level that it may have, or else all of the hosts as one.
Domains open_domains(View& view, const Gang::Unit& unit, Domains::Hosts hosts);

}  // namespace berth::kube
