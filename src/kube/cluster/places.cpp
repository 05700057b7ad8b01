#include "kube/cluster/places.h"

#include <algorithm>

namespace berth::kube {

Places::Places(const Cluster& cluster, NodeIndex& nodes, SetPool& sets)
    : cluster_(cluster), nodes_(nodes), sets_(sets), seats_(sets.width()), tried_(sets.width()) {
  for (const HostId host : cluster.nodes()) refresh(host);
}

PlaceId Places::place_of(const std::optional<NodeSelector>& selector) {
  const auto [entry, is_new] =
      ids_.try_emplace(Bounds{selector}, static_cast<PlaceId>(places_.size()));
  if (!is_new) return entry->second;
  tried_ &= cluster_.nodes();
  const SetPool::Loan loan(sets_);
  HostSet& hosts = sets_.copy(cluster_.nodes());
  if (selector) nodes_.keep_matching(*selector, hosts);
  Place& place = places_.emplace_back(Place{selector});
  for (const HostId host : hosts) {
    place.hosts.push_back(host);
    seats_[index(host)].places.push_back(entry->second);
  }
  return entry->second;
}

bool Places::refresh(HostId host) {
  if (!cluster_.nodes().contains(host)) return false;
  const Node& node = cluster_.node(host);
  Seat& seat = seats_[index(host)];
  if (tried_.contains(host) && seat.name == node.name && seat.labels == node.labels) return false;
  tried_.insert(host);
  const Seat before = std::exchange(seat, {node.name, node.labels});
  for (std::size_t i = 0; i < places_.size(); ++i) {
    Place& place = places_[i];
    const bool is_in = !place.selector || matches(*place.selector, node);
    const bool was_in = std::ranges::binary_search(before.places, static_cast<PlaceId>(i));
    if (is_in) seat.places.push_back(static_cast<PlaceId>(i));
    if (is_in && !was_in) place.hosts.push_back(host);
    if (was_in && !is_in) std::erase(place.hosts, host);
  }
  return seat.places != before.places;
}

}  // namespace berth::kube
