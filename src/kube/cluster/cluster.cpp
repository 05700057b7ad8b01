#include "kube/cluster/cluster.h"

#include <algorithm>

#include "base/require.h"

namespace berth::kube {
namespace {

// Whoever falls further behind than this starts afresh.
constexpr std::size_t kLogLength = std::size_t{1} << 16;

bool is_nominee(const Pod& pod) { return pod.is_waiting() && !pod.nominated_node.empty(); }

}  // namespace

Cluster::Cluster() = default;
Cluster::Cluster(const Cluster&) = default;
Cluster::Cluster(Cluster&&) noexcept = default;
Cluster::~Cluster() = default;

Cluster::Cluster(Inventory inventory) : Cluster() {
  catalog_ = std::move(inventory.catalog);
  knows_storage_ = inventory.knows_storage;
  device_gap_ = inventory.device_gap;
  features_ = inventory.features;
  for (const auto& [name, claim] : catalog_.all<ResourceClaim>()) device_ledger_.enter(claim);
  pods_ = std::move(inventory.pods);
  std::vector<Node*> nodes;
  nodes.reserve(inventory.nodes.size());
  for (Node& node : inventory.nodes) nodes.push_back(&node);
  const auto name_of = [](const Node* node) -> auto& { return node->name; };
  if (!std::ranges::is_sorted(nodes, {}, name_of)) std::ranges::stable_sort(nodes, {}, name_of);
  names_.reserve(nodes.size());
  hosts_.reserve(nodes.size());
  ledger_.grow(nodes.size());
  for (Node* node : nodes) put(std::move(*node));
  seats_.resize(pods_.id_limit());
  pods_.for_each([this](PodId id, const Pod&) { after_change(id, {}); });
}

Inventory Cluster::inventory() const {
  Inventory copy{.catalog = catalog_,
                 .knows_storage = knows_storage_,
                 .device_gap = device_gap_,
                 .features = features_};
  for (const HostId host : nodes_) copy.nodes.push_back(node(host));
  pods_.for_each([&](PodId, const Pod& pod) { copy.pods.put(pod); });
  return copy;
}

Cluster Cluster::copy() const {
  Cluster books(*this);
  books.undo_.clear();
  books.trials_ = 0;
  return books;
}

std::optional<HostId> Cluster::find_node(const Symbol& name) const {
  const auto found = names_.find(name);
  if (found == names_.end() || !nodes_.contains(found->second)) return std::nullopt;
  return found->second;
}

std::vector<HostId> Cluster::nodes_by_name() const {
  std::vector<HostId> hosts;
  hosts.reserve(node_count_);
  for (const HostId host : nodes_) hosts.push_back(host);
  const auto name = [this](HostId host) -> auto& { return node(host).name; };
  if (!std::ranges::is_sorted(hosts, {}, name)) std::ranges::sort(hosts, {}, name);
  return hosts;
}

bool Cluster::leaves_to_devices(const ResourceName& resource, HostId host) const {
  if (!leaves_to_devices(resource)) return false;
  const Node& own = node(host);
  return own.allocatable[resource] == 0 &&
         (features_.devices_replace_exhausted || std::ranges::count(own.exhausted, resource) == 0);
}

std::optional<HostId> Cluster::host_of(PodId id) const {
  return pods_[id].holds_room() ? std::optional(seats_[index(id)].host) : std::nullopt;
}

std::span<const PodId> Cluster::members_of(const Name& group) const {
  const auto found = groups_.find(group);
  return found != groups_.end() ? found->second : std::span<const PodId>();
}

void Cluster::set_hold(HostId host, Amounts hold) {
  Amounts& current = hosts_[index(host)].hold;
  if (is_recording()) undo_.emplace_back([this, host, old = current] { set_hold(host, old); });
  for (const auto& [resource, amount] : current) {
    ledger_.add(Account::kUsed, resource, host, -amount);
  }
  current = std::move(hold);
  for (const auto& [resource, amount] : current) {
    ledger_.add(Account::kUsed, resource, host, amount);
  }
  log({.kind = Change::Kind::kAmounts, .host = host});
}

HostId Cluster::put(Node node) {
  const HostId host = host_named(node.name);
  Node& current = hosts_[index(host)].node;
  const bool existed = nodes_.contains(host);
  if (existed && current == node) return host;
  if (is_recording() && existed) undo_.emplace_back([this, old = current] { put(old); });
  if (is_recording() && !existed) undo_.emplace_back([this, host] { remove_node(host); });
  ledger_.set_capacity(host, node.allocatable);
  current = std::move(node);
  nodes_.insert(host);
  if (!existed) ++node_count_;
  log({.kind = Change::Kind::kNode, .host = host});
  return host;
}

void Cluster::remove_node(HostId host) {
  if (!hosts_[index(host)].hold.empty()) set_hold(host, {});
  Node& current = hosts_[index(host)].node;
  if (is_recording()) undo_.emplace_back([this, old = current] { put(old); });
  ledger_.set_capacity(host, {});
  current = Node{.name = current.name};
  nodes_.erase(host);
  --node_count_;
  log({.kind = Change::Kind::kNode, .host = host});
  release_if_unused(host);
}

PodId Cluster::put(Pod pod) {
  if (const std::optional<PodId> known = pods_.find(pod.ns, pod.name)) {
    update(*known, [&](Pod& current) { current = std::move(pod); });
    return *known;
  }
  const PodId id = pods_.put(std::move(pod));
  seats_.resize(pods_.id_limit());
  if (is_recording()) undo_.emplace_back([this, id] { remove(id); });
  after_change(id, {});
  return id;
}

void Cluster::remove(PodId id) {
  // Undoing in reverse order gives the pod its old id, as the last one freed is the first reused.
  before_change(id);
  leave_group(id, pods_[id].spec->group->key);
  pods_.remove(id);
}

void Cluster::bind(PodId id, HostId host, bool assumed) {
  before_change(id);
  Pod& pod = pods_.edit(id);
  pod.node = node(host).name;
  pod.nominated_node = {};
  pod.assumed = assumed;
  // The API server adds these, so an assumed pod gets them from the watch.
  if (features_.topology_labels && !assumed) pod.labels = with_topology_of(node(host), pod.labels);
  enter(id, host);
}

void Cluster::unbind(PodId id) {
  update(id, [](Pod& pod) {
    pod.node = {};
    pod.phase = Phase::kPending;
    pod.assumed = false;
  });
}

void Cluster::put(Object object) {
  if (catalog_.holds(object)) return;
  std::optional<Object> old = catalog_.put(object);
  const bool is_mark = old && differ_only_in_marks(*old, object);
  log(key_of(object), is_mark ? Change::Kind::kMark : Change::Kind::kObject, object.index());
  post_claim(old ? &*old : nullptr, &object);
  if (old) {
    on_undo([this, before = std::move(*old)] { put(before); });
  } else {
    on_undo([this, added = std::move(object)] { erase(added); });
  }
}

void Cluster::erase(const Object& object) {
  std::optional<Object> old = catalog_.erase(object);
  if (!old) return;
  log(key_of(object), Change::Kind::kObject, object.index());
  post_claim(&*old, nullptr);
  on_undo([this, before = std::move(*old)] { put(before); });
}

// Either may be null, or of another kind.
void Cluster::post_claim(const Object* before, const Object* after) {
  const auto* old = std::get_if<ResourceClaim>(before);
  const auto* fresh = std::get_if<ResourceClaim>(after);
  if (old != nullptr && fresh != nullptr && old->allocation == fresh->allocation) return;
  if (old != nullptr) device_ledger_.leave(*old);
  if (fresh != nullptr) device_ledger_.enter(*fresh);
  for (const ResourceClaim* claim : {old, fresh}) {
    if (claim == nullptr || !claim->allocation) continue;
    for (const AllocatedDevice& each : claim->allocation->devices) {
      const Name pool = each.id.pool_key();
      const bool is_logged =
          log_.back().kind == Change::Kind::kPool && logged_names_.back() == pool;
      if (!is_logged) log(pool, Change::Kind::kPool);
    }
  }
}

Cluster::Trial::Trial(Cluster& cluster)
    : cluster_(cluster), mark_(cluster.undo_.size()), depth_(++cluster.trials_) {}

Cluster::Trial::~Trial() {
  require(depth_ == cluster_.trials_, "trials must end in the reverse order of their start");
  if (!is_kept_) {
    cluster_.undoing_ = true;
    for (; cluster_.undo_.size() > mark_; cluster_.undo_.pop_back()) cluster_.undo_.back()();
    cluster_.undoing_ = false;
  }
  if (depth_ == 1) cluster_.undo_.clear();
  if (--cluster_.trials_ > 0 || cluster_.names_.size() == cluster_.node_count_) return;
  std::vector<HostId> absent;
  for (const auto& [name, host] : cluster_.names_) {
    if (!cluster_.nodes_.contains(host)) absent.push_back(host);
  }
  std::ranges::sort(absent, std::greater());
  for (const HostId host : absent) cluster_.release_if_unused(host);
}

std::optional<std::span<const Change>> Cluster::changes_since(std::uint64_t since) const {
  if (since < log_start_) return std::nullopt;
  return std::span(log_).subspan(since - log_start_);
}

std::size_t Cluster::recount() {
  NodeLedger fresh;
  fresh.grow(ledger_.width());
  for (std::size_t row = 0; row < hosts_.size(); ++row) {
    fresh.set_capacity(host_at(row), hosts_[row].node.allocatable);
    for (const auto& [resource, amount] : hosts_[row].hold) {
      fresh.add(Account::kUsed, resource, host_at(row), amount);
    }
  }
  pods_.for_each([&](PodId, const Pod& pod) {
    if (pod.holds_room()) post(pod, names_.at(pod.node), 1, fresh);
    if (is_nominee(pod)) post(pod, names_.at(pod.nominated_node), 1, fresh);
  });

  HostSet off(ledger_.width());
  for (std::size_t row = 0; row < ledger_.width(); ++row) {
    const HostId host = host_at(row);
    for (std::size_t i = 0; i < kAccounts; ++i) {
      const auto account = static_cast<Account>(i);
      if (ledger_.amounts(account, host) != fresh.amounts(account, host)) off.insert(host);
    }
  }
  if (!off.empty()) ledger_ = std::move(fresh);
  for (const HostId host : off) log({.kind = Change::Kind::kAmounts, .host = host});
  return off.size() + recount_devices();
}

std::size_t Cluster::recount_devices() {
  DeviceLedger fresh;
  for (const auto& [name, claim] : catalog_.all<ResourceClaim>()) fresh.enter(claim);
  const std::vector<Name> off = fresh.differences(device_ledger_);
  if (!off.empty()) device_ledger_ = std::move(fresh);
  for (const Name& pool : off) log(pool, Change::Kind::kPool);
  return off.size();
}

HostId Cluster::host_named(const Symbol& name) {
  const auto [place, added] = names_.try_emplace(name);
  if (!added) return place->second;
  if (free_hosts_.empty()) {
    place->second = host_at(hosts_.size());
    hosts_.emplace_back();
    // Whoever keeps sets of hosts starts afresh when the width changes, so it grows in strides.
    if (hosts_.size() > ledger_.width()) ledger_.grow(hosts_.size() + hosts_.size() / 8);
    nodes_.resize(ledger_.width());
    promised_.resize(ledger_.width());
  } else {
    place->second = free_hosts_.back();
    free_hosts_.pop_back();
  }
  hosts_[index(place->second)].node.name = name;
  return place->second;
}

void Cluster::release_if_unused(HostId host) {
  const Host& entry = hosts_[index(host)];
  // What a trial takes away comes back, and must find its old row.
  if (trials_ > 0 || nodes_.contains(host) || !entry.pods.empty() || !entry.nominees.empty()) {
    return;
  }
  names_.erase(entry.node.name);
  free_hosts_.push_back(host);
}

void Cluster::post(const Pod& pod, HostId host, Amount sign, NodeLedger& ledger) const {
  const Footprint& footprint = pod.footprint();
  const auto post_requests = [&](Account account) {
    ledger.add(account, kPods, host, sign);
    for (const auto& [resource, amount] : footprint.requests) {
      ledger.add(account, resource, host, sign * amount);
    }
  };
  if (!pod.holds_room()) return post_requests(Account::kNominated);
  post_requests(Account::kUsed);
  if (pod.is_terminating()) post_requests(Account::kTerminating);
  if (pod.assumed) post_requests(Account::kAssumed);
  const std::array<Amount, 2> scored = scored_requests(*pod.spec, features_);
  for (const ResourceName& resource : {kCpu, kMemory}) {
    ledger.add(Account::kPadded, resource, host, sign * scored[index(resource)]);
  }
}

void Cluster::enter(PodId id) {
  const Pod& pod = pods_[id];
  if (pod.holds_room()) enter(id, host_named(pod.node));
  if (is_nominee(pod)) enter(id, host_named(pod.nominated_node));
}

void Cluster::enter(PodId id, HostId host) {
  const Pod& pod = pods_[id];
  post(pod, host, 1, ledger_);
  std::vector<PodId>& list =
      pod.holds_room() ? hosts_[index(host)].pods : hosts_[index(host)].nominees;
  seats_[index(id)] = {host, static_cast<std::uint32_t>(list.size())};
  list.push_back(id);
  if (pod.holds_room()) {
    ++priorities_[pod.priority];
  } else {
    promised_.insert(host);
    ++nominee_count_;
  }
  log({.kind = Change::Kind::kPod, .host = host, .pod = id});
}

void Cluster::leave(PodId id) {
  const Pod& pod = pods_[id];
  if (!pod.holds_room() && !is_nominee(pod)) return;
  const auto [host, position] = seats_[index(id)];
  post(pod, host, -1, ledger_);
  std::vector<PodId>& list =
      pod.holds_room() ? hosts_[index(host)].pods : hosts_[index(host)].nominees;
  list[position] = list.back();
  seats_[index(list.back())].position = position;
  list.pop_back();
  if (!pod.holds_room()) {
    promised_.set(host, !list.empty());
    --nominee_count_;
  } else if (--priorities_[pod.priority] == 0) {
    priorities_.erase(pod.priority);
  }
  log({.kind = Change::Kind::kPod, .host = host, .pod = id});
  release_if_unused(host);
}

void Cluster::before_change(PodId id) {
  if (is_recording()) undo_.emplace_back([this, old = pods_[id]] { put(old); });
  leave(id);
}

void Cluster::after_change(PodId id, const Interned<Membership>& former_group) {
  enter(id);
  if (pods_[id].spec->group == former_group) return;
  leave_group(id, former_group->key);
  join_group(id);
}

void Cluster::join_group(PodId id) {
  if (pods_[id].spec->group.empty()) return;
  std::vector<PodId>& members = groups_[pods_[id].group_id()];
  members.insert(std::ranges::upper_bound(members, id), id);
}

void Cluster::leave_group(PodId id, const Symbol& key) {
  if (key.empty()) return;
  const auto found = groups_.find({pods_[id].ns, key});
  found->second.erase(std::ranges::lower_bound(found->second, id));
  if (found->second.empty()) groups_.erase(found);
}

void Cluster::log(Change change) {
  if (log_.size() == 2 * kLogLength) {
    const auto names = std::count_if(log_.begin(), log_.begin() + kLogLength,
                                     [](const Change& old) { return !old.is_of_a_host(); });
    logged_names_.erase(logged_names_.begin(), logged_names_.begin() + names);
    first_serial_ += static_cast<std::uint32_t>(names);
    log_.erase(log_.begin(), log_.begin() + kLogLength);
    log_start_ += kLogLength;
  }
  log_.push_back(change);
}

void Cluster::log(const Name& name, Change::Kind kind, std::size_t type) {
  log({.kind = kind,
       .type = static_cast<std::uint8_t>(type),
       .serial = first_serial_ + static_cast<std::uint32_t>(logged_names_.size())});
  logged_names_.push_back(name);
}

}  // namespace berth::kube
