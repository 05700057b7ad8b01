#include "kube/cluster/device_ledger.h"

#include <algorithm>

namespace berth::kube {

std::span<const DeviceLedger::Holding> DeviceLedger::holdings_in(const Name& pool) const {
  const auto found = pools_.find(pool);
  return found != pools_.end() ? std::span(found->second) : std::span<const Holding>();
}

bool DeviceLedger::is_held_against(const AllocatedDevice& wanted) const {
  return !wanted.is_admin &&
         std::ranges::any_of(holdings_in(wanted.id.pool_key()), [&](const Holding& holding) {
           return holding.device == wanted.id.device && !(holding.is_share && wanted.is_share);
         });
}

void DeviceLedger::enter(const ResourceClaim& claim) {
  if (!claim.allocation) return;
  for (const AllocatedDevice& each : claim.allocation->devices) {
    if (each.is_admin) continue;
    pools_[each.id.pool_key()].push_back(
        {each.id.device, claim.name, each.is_share, each.consumed});
  }
}

void DeviceLedger::leave(const ResourceClaim& claim) {
  if (!claim.allocation) return;
  for (const AllocatedDevice& each : claim.allocation->devices) {
    const auto pool = pools_.find(each.id.pool_key());
    if (pool == pools_.end()) continue;
    std::erase_if(pool->second, [&](const Holding& held) { return held.claim == claim.name; });
    if (pool->second.empty()) pools_.erase(pool);
  }
}

std::vector<Name> DeviceLedger::differences(const DeviceLedger& other) const {
  std::vector<Name> off;
  for (const auto& [pool, holdings] : pools_) {
    if (!std::ranges::is_permutation(holdings, other.holdings_in(pool))) off.push_back(pool);
  }
  for (const auto& [pool, holdings] : other.pools_) {
    if (!pools_.contains(pool)) off.push_back(pool);
  }
  return off;
}

}  // namespace berth::kube
