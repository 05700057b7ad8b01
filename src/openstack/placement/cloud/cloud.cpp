#include "openstack/placement/cloud/cloud.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "openstack/placement/cloud/names.h"

namespace berth::placement {
namespace {

// The providers that have each key. A key that none has is absent.
template <typename Key>
class Membership {
 public:
  const HostSet& of(const Key& key, const HostSet& nobody) const {
    const auto found = sets_.find(key);
    return found == sets_.end() ? nobody : found->second;
  }
  void join(const Key& key, HostId host, const HostSet& nobody) {
    sets_.try_emplace(key, nobody).first->second.insert(host);
  }
  void leave(const Key& key, HostId host) {
    const auto found = sets_.find(key);
    found->second.erase(host);
    if (found->second.empty()) sets_.erase(found);
  }
  void move(HostId host, const std::set<Key>& from, const std::set<Key>& to,
            const HostSet& nobody) {
    if (from == to) return;
    for (const Key& key : from) leave(key, host);
    for (const Key& key : to) join(key, host, nobody);
  }
  void resize(std::size_t width) {
    for (auto& [key, hosts] : sets_) hosts.resize(width);
  }

 private:
  absl::flat_hash_map<Key, HostSet> sets_;
};

bool offers_the_same(const Provider& before, Provider after) {
  after.generation = before.generation;
  after.modified = before.modified;
  return before == after;
}

const std::set<Uuid>& no_consumers() {
  static const std::set<Uuid> none;
  return none;
}

struct NameList {
  std::vector<Symbol> in_order;
  absl::flat_hash_set<Symbol> known;
};

}  // namespace

struct Cloud::Indexes {
  NameList& list(Vocabulary vocabulary) { return names[static_cast<std::size_t>(vocabulary)]; }

  // For a class that has no column, one that was never written, and so reads as zeros.
  ResourceId column(const Symbol& resource_class) const {
    const auto found = columns.find(resource_class);
    return found == columns.end() ? static_cast<ResourceId>(columns.size()) : found->second;
  }
  ResourceId column_to_write(const Symbol& resource_class) {
    return columns.try_emplace(resource_class, column(resource_class)).first->second;
  }

  std::vector<Row> rows;
  std::array<NameList, 2> names;
  absl::flat_hash_map<Symbol, ResourceId> columns;
  absl::flat_hash_map<Uuid, HostId> by_uuid;
  absl::flat_hash_map<std::string, HostId> by_name;
  Membership<Symbol> traits;
  Membership<Symbol> inventories;
  Membership<Uuid> aggregates;
};

struct Cloud::Tenants {
  absl::flat_hash_map<Uuid, Consumer> consumers;
  absl::flat_hash_map<HostId, std::set<Uuid>> holders;
  absl::flat_hash_map<Symbol, std::set<Uuid>> projects;
};

Cloud::Cloud() : indexes_(std::make_shared<Indexes>()), tenants_(std::make_unique<Tenants>()) {
  for (const Vocabulary vocabulary : {Vocabulary::kResourceClasses, Vocabulary::kTraits}) {
    for (const Symbol& name : standard_names(vocabulary)) set_name(vocabulary, name, true);
  }
}

Cloud::Cloud(const Cloud& live, std::shared_ptr<Indexes> frozen)
    : indexes_(std::move(frozen)),
      rows_(indexes_->rows),
      ledger_(live.ledger_),
      providers_(live.providers_),
      roots_(live.roots_),
      nobody_(live.nobody_),
      tenants_(std::make_unique<Tenants>()) {}

Cloud::Cloud(Cloud&&) noexcept = default;
Cloud& Cloud::operator=(Cloud&&) noexcept = default;
Cloud::~Cloud() = default;

// A change may be many writes in one, so nothing is assumed about order: all that goes is taken out
// before anything comes in.
void Cloud::apply(const Change& change) {
  const auto only_advances = [this](const auto& entry) {
    const std::optional<HostId> host = find(entry.first);
    return host && entry.second && offers_the_same(provider(*host), *entry.second);
  };
  if (!change.empty()) snapshot_.reset();
  if (frozen_ && !(change.names.empty() && std::ranges::all_of(change.providers, only_advances))) {
    frozen_.reset();
  }

  for (const auto& [key, known] : change.names) set_name(key.first, key.second, known);
  for (const auto& [uuid, next] : change.consumers) {
    if (const auto gone = tenants_->consumers.extract(uuid)) book(gone.mapped(), -1);
  }
  for (const auto& [uuid, next] : change.providers) {
    if (const auto host = find(uuid)) indexes_->by_name.erase(provider(*host).name);
  }

  std::vector<HostId> moved;
  std::vector<HostId> removed;
  for (const auto& [uuid, next] : change.providers) {
    const std::optional<HostId> known = find(uuid);
    if (next) {
      const HostId host = known ? *known : add_row(uuid);
      if (!known || provider(host).parent != next->parent) moved.push_back(host);
      restock(host, *next);
      indexes_->by_name[next->name] = host;
    } else if (known) {
      restock(*known, {});
      indexes_->by_uuid.erase(uuid);
      providers_.erase(*known);
      removed.push_back(*known);
    }
  }
  rearrange(moved, removed);

  for (const auto& [uuid, next] : change.consumers) {
    if (next) book(tenants_->consumers[uuid] = *next, +1);
  }
}

Change Cloud::undoing(const Change& change) const {
  Change undo;
  for (const auto& [key, known] : change.names) undo.names[key] = knows(key.first, key.second);
  for (const auto& [uuid, next] : change.providers) {
    const std::optional<HostId> host = find(uuid);
    undo.providers[uuid] = host ? std::optional(provider(*host)) : std::nullopt;
  }
  for (const auto& [uuid, next] : change.consumers) {
    const Consumer* const current = consumer(uuid);
    undo.consumers[uuid] = current != nullptr ? std::optional(*current) : std::nullopt;
  }
  return undo;
}

std::shared_ptr<const Cloud> Cloud::snapshot() {
  if (!frozen_) frozen_ = std::make_shared<Indexes>(*indexes_);
  if (!snapshot_) snapshot_ = std::make_shared<const Cloud>(Cloud(*this, frozen_));
  return snapshot_;
}

void Cloud::set_name(Vocabulary vocabulary, const Symbol& name, bool known) {
  NameList& list = indexes_->list(vocabulary);
  if (known && list.known.insert(name).second) list.in_order.push_back(name);
  if (!known && list.known.erase(name) > 0) std::erase(list.in_order, name);
}

HostId Cloud::add_row(const Uuid& uuid) {
  if (vacant_.empty()) {
    vacant_.push_back(host_at(rows_.size()));
    indexes_->rows.emplace_back();
    rows_ = indexes_->rows;
  }
  if (rows_.size() > ledger_.width()) {
    ledger_.grow(rows_.size() + rows_.size() / 4);
    for (HostSet* hosts : {&providers_, &roots_, &nobody_}) hosts->resize(ledger_.width());
    indexes_->traits.resize(ledger_.width());
    indexes_->inventories.resize(ledger_.width());
    indexes_->aggregates.resize(ledger_.width());
  }
  const HostId host = vacant_.back();
  vacant_.pop_back();
  rows_[index(host)] = {.arrival = ++arrivals_, .root = host};
  indexes_->by_uuid[uuid] = host;
  providers_.insert(host);
  return host;
}

void Cloud::restock(HostId host, const Provider& next) {
  Provider& current = rows_[index(host)].provider;
  indexes_->traits.move(host, current.traits, next.traits, nobody_);
  indexes_->aggregates.move(host, current.aggregates, next.aggregates, nobody_);
  if (current.inventories != next.inventories) {
    for (const auto& [name, inventory] : current.inventories) {
      indexes_->inventories.leave(name, host);
      ledger_.set(Account::kCapacity, indexes_->column(name), host, 0);
    }
    for (const auto& [name, inventory] : next.inventories) {
      indexes_->inventories.join(name, host, nobody_);
      ledger_.set(Account::kCapacity, indexes_->column_to_write(name), host,
                  std::max<Amount>(0, inventory.capacity()));
    }
  }
  current = next;
}

// Brings the links between rows into line with the providers' parents.
void Cloud::rearrange(const std::vector<HostId>& moved, const std::vector<HostId>& removed) {
  std::set<HostId> touched;  // At least one provider of each tree that changes.
  for (const std::vector<HostId>* hosts : {&moved, &removed}) {
    for (const HostId host : *hosts) {
      Row& row = rows_[index(host)];
      if (row.parent) {
        std::erase(rows_[index(*row.parent)].children, host);
        touched.insert(*row.parent);
      }
      row.parent.reset();
      row.tree.clear();
      roots_.erase(host);
    }
  }
  for (const HostId host : moved) {
    Row& row = rows_[index(host)];
    if (row.provider.parent) {
      row.parent = find(*row.provider.parent);
      rows_[index(row.parent.value())].children.push_back(host);
    }
    touched.insert(host);
  }
  vacant_.insert(vacant_.end(), removed.begin(), removed.end());

  std::set<HostId> tops;
  for (HostId host : touched) {
    if (!providers_.contains(host)) continue;
    while (const std::optional<HostId> parent = rows_[index(host)].parent) host = *parent;
    tops.insert(host);
  }
  for (const HostId top : tops) replant(top);
}

void Cloud::replant(HostId root) {
  roots_.insert(root);
  std::vector<HostId>& tree = rows_[index(root)].tree;
  tree.assign(1, root);
  for (std::size_t next = 0; next < tree.size(); ++next) {
    Row& row = rows_[index(tree[next])];
    row.root = root;
    tree.insert(tree.end(), row.children.begin(), row.children.end());
  }
}

void Cloud::book(const Consumer& consumer, Amount sign) {
  const auto note = [&](std::set<Uuid>& consumers) {
    if (sign > 0) consumers.insert(consumer.uuid);
    if (sign < 0) consumers.erase(consumer.uuid);
  };
  for (const auto& [uuid, resources] : consumer.allocations) {
    const HostId host = find(uuid).value();
    note(tenants_->holders[host]);
    for (const auto& [name, amount] : resources) {
      ledger_.add(Account::kUsed, indexes_->column_to_write(name), host, Sum{sign} * amount);
    }
  }
  std::set<Uuid>& of_project = tenants_->projects[consumer.project];
  note(of_project);
  if (of_project.empty()) tenants_->projects.erase(consumer.project);
}

bool Cloud::knows(Vocabulary vocabulary, const Symbol& name) const {
  return indexes_->list(vocabulary).known.contains(name);
}

const std::vector<Symbol>& Cloud::names(Vocabulary vocabulary) const {
  return indexes_->list(vocabulary).in_order;
}

std::optional<HostId> Cloud::find(const Uuid& provider) const {
  const auto found = indexes_->by_uuid.find(provider);
  return found == indexes_->by_uuid.end() ? std::nullopt : std::optional(found->second);
}

std::optional<HostId> Cloud::find_named(const std::string& name) const {
  const auto found = indexes_->by_name.find(name);
  return found == indexes_->by_name.end() ? std::nullopt : std::optional(found->second);
}

bool Cloud::is_within(HostId host, HostId top) const {
  std::optional<HostId> above = host;
  while (above && above != top) above = rows_[index(*above)].parent;
  return above.has_value();
}

std::vector<HostId> Cloud::in_order(const HostSet& hosts) const {
  std::vector<HostId> listed;
  for (const HostId host : hosts) listed.push_back(host);
  std::ranges::sort(listed, {}, [this](HostId host) { return rows_[index(host)].arrival; });
  return listed;
}

const HostSet& Cloud::with_trait(const Symbol& trait) const {
  return indexes_->traits.of(trait, nobody_);
}

const HostSet& Cloud::with_inventory(const Symbol& resource_class) const {
  return indexes_->inventories.of(resource_class, nobody_);
}

const HostSet& Cloud::members(const Uuid& aggregate) const {
  return indexes_->aggregates.of(aggregate, nobody_);
}

Amount Cloud::used(HostId host, const Symbol& resource_class) const {
  return ledger_.get(Account::kUsed, indexes_->column(resource_class), host);
}

Amount Cloud::free(HostId host, const Symbol& resource_class) const {
  return ledger_.free(indexes_->column(resource_class), host);
}

void Cloud::keep_fitting(const Symbol& resource_class, Amount amount, HostSet& hosts) const {
  ledger_.keep_fitting(indexes_->column(resource_class), amount, hosts);
}

const Consumer* Cloud::consumer(const Uuid& uuid) const {
  const auto found = tenants_->consumers.find(uuid);
  return found == tenants_->consumers.end() ? nullptr : &found->second;
}

std::size_t Cloud::consumer_count() const { return tenants_->consumers.size(); }

const std::set<Uuid>& Cloud::holders(HostId host) const {
  const auto found = tenants_->holders.find(host);
  return found == tenants_->holders.end() ? no_consumers() : found->second;
}

const std::set<Uuid>& Cloud::consumers_of(const Symbol& project) const {
  const auto found = tenants_->projects.find(project);
  return found == tenants_->projects.end() ? no_consumers() : found->second;
}

}  // namespace berth::placement
