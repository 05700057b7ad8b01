#include "kube/cluster/node_ledger.h"

#include <algorithm>

namespace berth::kube {

Amounts NodeLedger::amounts(Account account, HostId host) const {
  std::vector<ResourceName> resources{kCpu, kMemory, kEphemeralStorage, kPods};
  for (const auto& [resource, amount] : capacities_[index(host)]) {
    if (!resource.is_built_in()) resources.push_back(resource);
  }
  if (const auto found = unoffered_.find(host); found != unoffered_.end()) {
    for (const auto& [resource, accounts] : found->second) resources.push_back(resource);
  }
  std::ranges::sort(resources);
  Amounts result;
  for (const ResourceName& resource : resources) {
    if (const Amount amount = get(account, resource, host)) result.at(resource) = amount;
  }
  return result;
}

Amount NodeLedger::largest_capacity(const ResourceName& resource) const {
  return std::ranges::max(ledger_.column(Account::kCapacity, column_of(resource)));
}

void NodeLedger::set_capacity(HostId host, const Amounts& capacity) {
  const Amounts before = std::exchange(capacities_[index(host)], capacity);
  for (const auto& [resource, amount] : before) {
    if (amount == 0 || capacity[resource] != 0) continue;
    ledger_.set(Account::kCapacity, column_of(resource), host, 0);
    if (!resource.is_built_in()) end_offer(host, resource);
  }
  for (const auto& [resource, amount] : capacity) {
    if (amount == 0) continue;
    if (column_on(host, resource) == kNoColumn) begin_offer(host, resource);
    ledger_.set(Account::kCapacity, column_of(resource), host, amount);
  }
}

void NodeLedger::begin_offer(HostId host, const ResourceName& resource) {
  if (!offered_.contains(resource)) {
    if (spare_columns_.empty()) spare_columns_.push_back(static_cast<ResourceId>(columns()));
    offered_[resource].column = spare_columns_.back();
    spare_columns_.pop_back();
  }
  Offer& offer = offered_[resource];
  ++offer.nodes;
  for (std::size_t i = 0; i < kAccounts; ++i) {
    const auto account = static_cast<Account>(i);
    const Sum held = unoffered(account, resource, host);
    if (held == 0) continue;
    add_unoffered(account, resource, host, -held);
    ledger_.add(account, offer.column, host, held);
  }
}

void NodeLedger::end_offer(HostId host, const ResourceName& resource) {
  Offer& offer = offered_[resource];
  for (std::size_t i = 0; i < kAccounts; ++i) {
    const auto account = static_cast<Account>(i);
    const Sum held = ledger_.exact(account, offer.column, host);
    if (held == 0) continue;
    ledger_.add(account, offer.column, host, -held);
    add_unoffered(account, resource, host, held);
  }
  if (--offer.nodes != 0) return;
  ledger_.drop(offer.column);
  spare_columns_.push_back(offer.column);
  offered_.erase(resource);
}

ResourceId NodeLedger::find_column(const ResourceName& resource) const {
  const auto found = offered_.find(resource);
  return found != offered_.end() ? found->second.column : kNoColumn;
}

Sum NodeLedger::unoffered(Account account, const ResourceName& resource, HostId host) const {
  const auto held = unoffered_.find(host);
  if (held == unoffered_.end()) return 0;
  const auto found = held->second.find(resource);
  return found != held->second.end() ? found->second[static_cast<std::size_t>(account)] : 0;
}

void NodeLedger::add_unoffered(Account account, const ResourceName& resource, HostId host,
                               Sum change) {
  auto& held = unoffered_[host];
  Accounts& accounts = held[resource];
  accounts[static_cast<std::size_t>(account)] += change;
  if (accounts == Accounts{}) held.erase(resource);
  if (held.empty()) unoffered_.erase(host);
}

}  // namespace berth::kube
