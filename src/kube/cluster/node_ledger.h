#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/model/resources.h"
#include "ledger/ledger.h"

namespace berth::kube {

// The ledger, by the names of resources.
//
// Any pod may name any number of resources, so only those that are built in or that some node
// offers have a column. What pods hold on a node that does not offer it is kept beside the
// columns. Passes over a column can do without that: nothing fits where there is no capacity, and
// nothing is scored there.
class NodeLedger {
 public:
  // See Ledger for these.
  void grow(std::size_t hosts) {
    ledger_.grow(hosts);
    capacities_.resize(width());
  }
  std::size_t width() const { return ledger_.width(); }
  Amount capacity_ceiling(const ResourceName& resource) const {
    return ledger_.capacity_ceiling(column_of(resource));
  }
  Demand demand(Account account, const ResourceName& resource, Amount amount,
                Score weight = 1) const {
    return ledger_.demand(account, column_of(resource), amount, weight);
  }
  // Of cpu and memory.
  std::optional<Gauges> gauges() const {
    const std::optional<Gauge> cpu = ledger_.gauge(column_of(kCpu));
    const std::optional<Gauge> memory = ledger_.gauge(column_of(kMemory));
    return cpu && memory ? std::optional(Gauges{*cpu, *memory}) : std::nullopt;
  }
  void keep_fitting(const ResourceName& resource, Amount amount, HostSet& hosts) const {
    ledger_.keep_fitting(column_of(resource), amount, hosts);
  }
  void keep_large_enough(const ResourceName& resource, Amount amount, HostSet& hosts) const {
    ledger_.keep_large_enough(column_of(resource), amount, hosts);
  }

  Amount get(Account account, const ResourceName& resource, HostId host) const {
    return saturated(exact(account, resource, host));
  }
  // Capacity less use: negative on an overbooked host.
  Sum free(const ResourceName& resource, HostId host) const {
    return exact(Account::kCapacity, resource, host) - exact(Account::kUsed, resource, host);
  }
  // The amounts of one account that are not 0.
  Amounts amounts(Account account, HostId host) const;
  Amount largest_capacity(const ResourceName& resource) const;
  // How many resources have a column.
  std::size_t columns() const { return kBuiltInColumns + offered_.size(); }

  void set_capacity(HostId host, const Amounts& capacity);
  // To any account but kCapacity.
  void add(Account account, const ResourceName& resource, HostId host, Amount change) {
    const ResourceId column = column_on(host, resource);
    if (column == kNoColumn) return add_unoffered(account, resource, host, change);
    ledger_.add(account, column, host, change);
  }

 private:
  static constexpr auto kBuiltInColumns = static_cast<std::size_t>(ResourceName::Rank::kOther);
  // The ledger reads it as zeros.
  static constexpr ResourceId kNoColumn{~std::uint32_t{0}};

  struct Offer {
    ResourceId column{};
    std::size_t nodes = 0;
  };
  using Accounts = std::array<Sum, kAccounts>;

  ResourceId column_of(const ResourceName& resource) const {
    return resource.is_built_in() ? static_cast<ResourceId>(index(resource))
                                  : find_column(resource);
  }
  // kNoColumn also if only other hosts offer it.
  ResourceId column_on(HostId host, const ResourceName& resource) const {
    const ResourceId column = column_of(resource);
    const bool is_offered =
        resource.is_built_in() || ledger_.get(Account::kCapacity, column, host) != 0;
    return is_offered ? column : kNoColumn;
  }
  Sum exact(Account account, const ResourceName& resource, HostId host) const {
    const ResourceId column = column_on(host, resource);
    return column != kNoColumn ? ledger_.exact(account, column, host)
                               : unoffered(account, resource, host);
  }
  ResourceId find_column(const ResourceName& resource) const;
  Sum unoffered(Account account, const ResourceName& resource, HostId host) const;
  void add_unoffered(Account account, const ResourceName& resource, HostId host, Sum change);
  void begin_offer(HostId host, const ResourceName& resource);
  void end_offer(HostId host, const ResourceName& resource);

  Ledger ledger_;
  std::vector<Amounts> capacities_;
  absl::flat_hash_map<ResourceName, Offer> offered_;
  std::vector<ResourceId> spare_columns_;
  // No entry is empty, or all zeros.
  absl::flat_hash_map<HostId, absl::flat_hash_map<ResourceName, Accounts>> unoffered_;
};

}  // namespace berth::kube
