#include "kube/cluster/volume_stock.h"

#include <algorithm>

namespace berth::kube {

VolumeStock::VolumeStock(const Cluster& cluster, Places& places)
    : cluster_(cluster), places_(places) {
  for (const auto& [name, volume] : cluster.catalog().all<Volume>()) {
    if (VolumeShelf::takes(volume)) shelve(volume);
  }
}

std::vector<HostId> VolumeStock::refresh(const Name& volume) {
  std::vector<HostId> hosts;
  const auto post = [&](const Entry& entry, std::int32_t change) {
    for (auto& [spec, supply] : supplies_) count(entry, change, supply);
    const std::span<const HostId> reach = places_.hosts_in(entry.place);
    hosts.insert(hosts.end(), reach.begin(), reach.end());
  };
  if (const auto known = entries_.find(volume); known != entries_.end()) {
    post(known->second, -1);
    shelves_[known->second.place].erase(known->second.volume);
    entries_.erase(known);
  }
  const auto* current = cluster_.catalog().find<Volume>(volume);
  if (current != nullptr && VolumeShelf::takes(*current)) post(shelve(*current), 1);
  return hosts;
}

void VolumeStock::refresh(HostId host) {
  for (auto& [spec, supply] : supplies_) {
    std::int32_t& volumes = supply.by_host[index(host)] = 0;
    for (const PlaceId place : places_.around(host)) {
      volumes += std::min(supply.by_place[place], kPlenty);
    }
  }
}

const VolumeStock::Entry& VolumeStock::shelve(const Volume& volume) {
  const Entry& entry = entries_[volume.name] = {volume, places_.place_of(volume.node_affinity)};
  shelves_[entry.place].insert(entry.volume);
  return entry;
}

void VolumeStock::count(const Entry& entry, std::int32_t change, Supply& supply) const {
  if (!entry.volume.suits(supply.claim)) return;
  std::int32_t& volumes = supply.by_place[entry.place];
  const bool has_plenty = std::min(volumes, volumes + change) >= kPlenty;
  volumes += change;
  if (has_plenty) return;
  for (const HostId host : places_.hosts_in(entry.place)) supply.by_host[index(host)] += change;
}

const Volume* VolumeStock::best_for(const Claim& claim, HostId host,
                                    std::span<const Volume* const> taken) const {
  const auto rank = [](const Volume* volume) {
    return std::tuple(volume->size, volume->node_affinity.has_value(), volume->name);
  };
  const Volume* best = nullptr;
  for (const PlaceId place : places_.around(host)) {
    const auto shelf = shelves_.find(place);
    if (shelf == shelves_.end()) continue;
    const Volume* found = shelf->second.first_for(claim, [&](const Volume& volume) {
      return volume.suits(claim) && std::ranges::count(taken, &volume) == 0;
    });
    if (found != nullptr && (best == nullptr || rank(found) < rank(best))) best = found;
  }
  return best;
}

void VolumeStock::keep_stocked(const Claim& claim, std::int32_t least, HostSet& hosts) {
  constexpr std::size_t kMostSupplies = 64;
  const Volume* smallest =
      cluster_.catalog().unclaimed_volumes().first_for(claim, [](const Volume&) { return true; });
  if (smallest == nullptr) return hosts.clear();
  // Claims come in many more sizes than volumes do.
  ClaimSpec spec = claim.spec;
  spec.size = smallest->size;
  auto known = supplies_.find(spec);
  if (known == supplies_.end()) {
    if (supplies_.size() == kMostSupplies) supplies_.clear();
    known = supplies_.emplace(spec, Supply{{.spec = spec}}).first;
    known->second.by_host.resize(hosts.width());
    for (const auto& [name, entry] : entries_) count(entry, 1, known->second);
  }
  hosts.keep_above(known->second.by_host.data(), least - 1);
}

}  // namespace berth::kube
