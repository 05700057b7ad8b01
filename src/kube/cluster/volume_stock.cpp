#include "kube/cluster/volume_stock.h"

namespace berth::kube {

VolumeStock::VolumeStock(const Cluster& cluster, NodeIndex& nodes, SetPool& sets)
    : cluster_(cluster), nodes_(nodes), sets_(sets), local_(sets.width()) {
  for (const auto& [name, volume] : cluster.catalog().all<Volume>()) refresh(name);
}

void VolumeStock::refresh(const Name& volume) {
  if (const auto known = entries_.find(volume); known != entries_.end()) {
    shelve(known->second, -1);
    entries_.erase(known);
  }
  const auto* current = cluster_.catalog().find<Volume>(volume);
  if (current == nullptr || (!current->available && current->claim.name.empty())) return;
  Entry& entry = entries_[volume] = {*current};
  if (current->claim.name.empty() && current->node_affinity) {
    const SetPool::Loan loan(sets_);
    HostSet& reach = sets_.copy(cluster_.nodes());
    nodes_.keep_matching(*current->node_affinity, reach);
    for (const HostId host : reach) entry.reach.push_back(host);
  }
  shelve(entry, 1);
}

void VolumeStock::shelve(const Entry& entry, std::int32_t change) {
  const Volume& volume = entry.volume;
  if (!volume.claim.name.empty()) {
    std::set<Name>& naming = by_claim_[volume.claim];
    if (change > 0) return void(naming.insert(volume.name));
    naming.erase(volume.name);
    if (naming.empty()) by_claim_.erase(volume.claim);
    return;
  }
  const auto file = [&](Shelf& shelf) {
    if (change > 0) {
      shelf[volume.name] = &volume;
    } else {
      shelf.erase(volume.name);
    }
  };
  if (!volume.node_affinity) file(anywhere_);
  for (const HostId host : entry.reach) file(local_[index(host)]);
  for (auto& [spec, supply] : supplies_) count(entry, change, supply);
}

void VolumeStock::count(const Entry& entry, std::int32_t change, Supply& supply) {
  if (entry.reach.empty() || !entry.volume.suits(supply.claim)) return;
  for (const HostId host : entry.reach) {
    supply.volumes[index(host)] += change;
    supply.hosts.set(host, supply.volumes[index(host)] != 0);
  }
}

const Volume* VolumeStock::reserved_for(const Claim& claim) const {
  const auto naming = by_claim_.find(claim.name);
  if (naming == by_claim_.end()) return nullptr;
  const Volume* found = nullptr;
  for (const Name& name : naming->second) {
    if (const Volume& volume = entries_.at(name).volume; volume.suits(claim)) found = &volume;
  }
  return found;
}

const HostSet& VolumeStock::hosts_suiting(const Claim& claim) {
  constexpr std::size_t kMostSupplies = 64;
  if (const auto known = supplies_.find(claim.spec); known != supplies_.end()) {
    return known->second.hosts;
  }
  if (supplies_.size() == kMostSupplies) supplies_.clear();
  Supply& supply = supplies_[claim.spec] = {claim, std::vector<std::int32_t>(sets_.width()),
                                            HostSet(sets_.width())};
  for (const auto& [name, entry] : entries_) count(entry, 1, supply);
  return supply.hosts;
}

}  // namespace berth::kube
