#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "kube/cluster/node_index.h"

namespace berth::kube {

enum class PlaceId : std::uint32_t {};

constexpr std::size_t index(PlaceId place) { return static_cast<std::size_t>(place); }

// Where storage lies. A place is the nodes that one selector takes in, such as a zone or one node.
// A node that is away may stay in its places, so that nothing has to change if it comes back.
class Places {
 public:
  Places(const Cluster& cluster, NodeIndex& nodes, SetPool& sets);

  // Without a selector, it is all nodes.
  PlaceId place_of(const std::optional<NodeSelector>& selector);
  // Follows a change to one node. Returns whether its places have changed.
  bool refresh(HostId host);

  std::size_t size() const { return places_.size(); }
  std::span<const HostId> hosts_in(PlaceId place) const { return places_[index(place)].hosts; }
  std::span<const PlaceId> around(HostId host) const { return seats_[index(host)].places; }

 private:
  struct Bounds {
    std::optional<NodeSelector> selector;

    BERTH_VALUE(Bounds, selector)
  };
  struct Place {
    std::optional<NodeSelector> selector;
    std::vector<HostId> hosts;
  };
  // A node as it was when its places were worked out.
  struct Seat {
    Symbol name;
    Labels labels;
    // In order.
    absl::InlinedVector<PlaceId, 4> places;
  };

  const Cluster& cluster_;
  NodeIndex& nodes_;
  SetPool& sets_;
  std::vector<Place> places_;
  absl::flat_hash_map<Bounds, PlaceId> ids_;
  std::vector<Seat> seats_;
  // The hosts that have been tried against every place.
  HostSet tried_;
};

}  // namespace berth::kube
