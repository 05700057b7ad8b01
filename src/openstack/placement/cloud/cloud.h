#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "ledger/host_set.h"
#include "ledger/ledger.h"
#include "openstack/placement/cloud/records.h"

namespace berth::placement {

// The books: providers, consumers and names, with their indexes. A provider is a row of the ledger,
// and a resource class a column. Only apply() changes anything, and it invalidates all references.
class Cloud {
 public:
  // Empty, apart from the standard names.
  Cloud();
  Cloud(Cloud&&) noexcept;
  Cloud& operator=(Cloud&&) noexcept;
  ~Cloud();

  // It checks no capacity: that is for whoever makes the change. Afterwards every parent, and every
  // provider that a consumer names, must exist.
  void apply(const Change& change);

  // The change that would take back this one, if that were applied now.
  Change undoing(const Change& change) const;

  // A copy for searches, which later changes leave alone. It has no consumers, and its providers'
  // generations and times may be old. It costs a copy of the ledger, and shares all else with the
  // one before unless a provider or a name has changed in another way than those.
  std::shared_ptr<const Cloud> snapshot();

  bool knows(Vocabulary vocabulary, const Symbol& name) const;
  // The standard ones first.
  const std::vector<Symbol>& names(Vocabulary vocabulary) const;

  std::optional<HostId> find(const Uuid& provider) const;
  std::optional<HostId> find_named(const std::string& name) const;
  const Provider& provider(HostId host) const { return rows_[index(host)].provider; }
  HostId root(HostId host) const { return rows_[index(host)].root; }
  // Every provider of its tree, each after its parent.
  std::span<const HostId> tree(HostId host) const { return rows_[index(root(host))].tree; }
  std::span<const HostId> children(HostId host) const { return rows_[index(host)].children; }
  // Whether it is `top`, or lies below it.
  bool is_within(HostId host, HostId top) const;
  // In the order in which they came.
  std::vector<HostId> in_order(const HostSet& hosts) const;

  const HostSet& providers() const { return providers_; }
  const HostSet& roots() const { return roots_; }
  const HostSet& nobody() const { return nobody_; }
  const HostSet& with_trait(const Symbol& trait) const;
  const HostSet& with_inventory(const Symbol& resource_class) const;
  const HostSet& members(const Uuid& aggregate) const;

  Amount used(HostId host, const Symbol& resource_class) const;
  // Negative on a provider that is over capacity.
  Amount free(HostId host, const Symbol& resource_class) const;
  // Takes out the providers with less than this free.
  void keep_fitting(const Symbol& resource_class, Amount amount, HostSet& hosts) const;

  const Consumer* consumer(const Uuid& uuid) const;
  std::size_t consumer_count() const;
  // The consumers with an allocation on the provider.
  const std::set<Uuid>& holders(HostId host) const;
  const std::set<Uuid>& consumers_of(const Symbol& project) const;

 private:
  struct Row {
    Provider provider;
    std::uint64_t arrival = 0;
    std::optional<HostId> parent;
    HostId root{};
    std::vector<HostId> children;
    std::vector<HostId> tree;  // Only on a root.
  };
  struct Indexes;
  struct Tenants;

  Cloud(const Cloud& live, std::shared_ptr<Indexes> frozen);

  void set_name(Vocabulary vocabulary, const Symbol& name, bool known);
  HostId add_row(const Uuid& uuid);
  void restock(HostId host, const Provider& next);
  void rearrange(const std::vector<HostId>& moved, const std::vector<HostId>& removed);
  void replant(HostId root);
  void book(const Consumer& consumer, Amount sign);

  // The rows are in here too, so that snapshots can share all of it.
  std::shared_ptr<Indexes> indexes_;
  std::span<Row> rows_;
  std::vector<HostId> vacant_;
  std::uint64_t arrivals_ = 0;
  Ledger ledger_;
  HostSet providers_;
  HostSet roots_;
  HostSet nobody_;
  std::unique_ptr<Tenants> tenants_;

  // Each is kept until a change outdates it.
  std::shared_ptr<Indexes> frozen_;
  std::shared_ptr<const Cloud> snapshot_;
};

}  // namespace berth::placement
