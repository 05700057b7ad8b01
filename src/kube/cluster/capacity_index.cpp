#include "kube/cluster/capacity_index.h"

#include <algorithm>

namespace berth::kube {
namespace {

// kMostAmount stands for any size that is too large to count, and a claim of that size must not
// fit.
Amount largest_bytes(const StorageCapacity& capacity) {
  return std::min(capacity.largest->units(), kMostAmount - 1);
}

}  // namespace

CapacityIndex::CapacityIndex(const Cluster& cluster, Places& places, const Symbol& storage_class)
    : places_(places), largest_(cluster.ledger().width()), zeros_(largest_.size()) {
  for (const auto& [name, capacity] : cluster.catalog().all<StorageCapacity>()) {
    if (capacity.storage_class != storage_class || !capacity.nodes || !capacity.largest) continue;
    std::optional<NodeSelector> selector;
    if (!capacity.nodes->empty()) selector = {NodeTerm{*capacity.nodes}};
    by_place_[places.place_of(selector)].push_back(&capacity);
  }
  for (std::size_t row = 0; row < largest_.size(); ++row) refresh(host_at(row));
}

template <typename Visit>
void CapacityIndex::for_each_around(HostId host, Visit visit) const {
  for (const PlaceId place : places_.around(host)) {
    const auto found = by_place_.find(place);
    if (found != by_place_.end()) std::ranges::for_each(found->second, visit);
  }
}

void CapacityIndex::refresh(HostId host) {
  Amount& largest = largest_[index(host)] = -1;
  for_each_around(host, [&](const StorageCapacity* capacity) {
    largest = std::max(largest, largest_bytes(*capacity));
  });
}

const StorageCapacity* CapacityIndex::source_for(const Claim& claim, HostId host) const {
  const StorageCapacity* first = nullptr;
  for_each_around(host, [&](const StorageCapacity* capacity) {
    if (largest_bytes(*capacity) < claim.spec.size.units()) return;
    if (first == nullptr || capacity->name < first->name) first = capacity;
  });
  return first;
}

void CapacityIndex::keep_roomy(const Claim& claim, HostSet& hosts) const {
  kernels().keep_fitting(largest_.data(), zeros_.data(), claim.spec.size.units(), hosts.words());
}

}  // namespace berth::kube
