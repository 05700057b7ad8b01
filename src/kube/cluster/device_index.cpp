#include "kube/cluster/device_index.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/intern.h"

namespace berth::kube {
namespace {

// The node that a slice is for, if it is for one.
Symbol node_of(const ResourceSlice& slice) { return slice.reach ? slice.reach->node : Symbol(); }

bool reaches(const ResourceSlice& slice, const Node& node, const Features& features) {
  if (slice.reach) return slice.reach->includes(node);
  return features.partitionable_devices &&
         std::ranges::any_of(*slice.devices,
                             [&](const Device& device) { return device.reach->includes(node); });
}

// Where each counter set starts among a pool's counters.
class CounterDirectory {
 public:
  explicit CounterDirectory(DevicePool& pool) {
    for (DeviceShelf& shelf : pool.shelves) {
      for (const CounterSet& set : *shelf.slice.counter_sets) {
        std::vector<Entry>& namesakes = sets_[{shelf.slice.generation, set.name}];
        namesakes.push_back({&shelf, &set, pool.counters.size()});
        if (namesakes.size() > 1 && shelf.units.empty()) {
          shelf.flaw = "duplicate counter set name " + set.name.str();
        }
        for (const auto& [name, amount] : set.counters) {
          pool.counters.push_back({set.name, name, shelf.slice.generation, amount});
        }
      }
    }
  }

  // Before 1.35 a slice has its own sets, and since then a pool has them in slices without devices.
  void add_draws(DeviceShelf& shelf, DeviceUnit& unit) const {
    for (const CounterSet& drawn : *unit.device->draws) {
      const auto namesakes = sets_.find(std::pair(shelf.slice.generation, drawn.name));
      if (namesakes == sets_.end()) {
        shelf.flaw = fmt::format("counter set {} not found", drawn.name.str());
        return;
      }
      const auto own = std::ranges::find(namesakes->second, &shelf, &Entry::shelf);
      const Entry& entry = own != namesakes->second.end() ? *own : namesakes->second.front();
      const Portions& counters = entry.set->counters;
      for (const auto& [name, amount] : drawn.counters) {
        const auto counter = std::ranges::find(counters, name, &Portion::name);
        if (counter == counters.end()) {
          shelf.flaw =
              fmt::format("counter {} not found in counter set {}", name.str(), drawn.name.str());
          return;
        }
        unit.draws.push_back(
            {static_cast<std::uint32_t>(entry.first + (counter - counters.begin())), amount});
      }
    }
  }

 private:
  struct Entry {
    const DeviceShelf* shelf;
    const CounterSet* set;
    std::size_t first;
  };

  absl::flat_hash_map<std::pair<std::int64_t, Symbol>, std::vector<Entry>> sets_;
};

void add_holding(const DeviceLedger::Holding& holding, bool may_share, DeviceUnit& unit) {
  if (!holding.is_share || !may_share || !unit.device->is_shareable) {
    unit.is_taken = true;
    return;
  }
  unit.has_shares = true;
  for (const auto& [name, amount] : *holding.consumed) {
    const auto sum = std::ranges::find(unit.consumed, name, &Portion::name);
    if (sum == unit.consumed.end()) {
      unit.consumed.push_back({name, amount});
    } else {
      sum->amount += amount;
    }
  }
}

std::string flaw_of(std::span<const DeviceShelf* const> shelves, bool counts_counters) {
  absl::flat_hash_set<const std::string*> names;
  for (const DeviceShelf* shelf : shelves) {
    for (const Device& device : *shelf->slice.devices) {
      if (!names.insert(&device.name.str()).second) {
        return "duplicate device name " + device.name.str();
      }
    }
    if (counts_counters && !shelf->flaw.empty()) return shelf->flaw;
  }
  return "";
}

// nullopt if nothing of the pool is on offer.
std::optional<PoolOffer> offer_of(const DevicePool& pool, const Node& node,
                                  const Features& features) {
  PoolOffer offer{&pool};
  std::int64_t generation = 0;
  for (const DeviceShelf& shelf : pool.shelves) {
    if (!reaches(shelf.slice, node, features)) continue;
    if (offer.shelves.empty() || shelf.slice.generation > generation) {
      offer.shelves.clear();
      generation = shelf.slice.generation;
    }
    if (shelf.slice.generation == generation) offer.shelves.push_back(&shelf);
  }
  if (offer.shelves.empty()) return std::nullopt;
  const std::int64_t announced = offer.shelves.front()->slice.pool_size;
  offer.is_incomplete = std::ssize(offer.shelves) != announced;
  // Later releases then look at the slices for other nodes too.
  if (offer.is_incomplete && features.skips_unsound_pools) {
    const auto generation_of = [](const DeviceShelf& shelf) { return shelf.slice.generation; };
    if (generation_of(*std::ranges::max_element(pool.shelves, {}, generation_of)) > generation) {
      return std::nullopt;
    }
    offer.is_incomplete = std::ranges::count(pool.shelves, generation, generation_of) != announced;
    if (offer.is_incomplete) return offer;
  }
  offer.flaw = flaw_of(offer.shelves, features.partitionable_devices);
  if (!features.skips_unsound_pools && offer.shelves.size() > 1) {
    std::ranges::stable_sort(offer.shelves, {}, &DeviceShelf::binds_late);
  }
  return offer;
}

}  // namespace

void DeviceIndex::follow(const Change& change) {
  if (change.kind == Change::Kind::kNode) {
    for (auto& [resource, hosts] : leaving_) {
      hosts.set(change.host, cluster_.leaves_to_devices(resource, change.host));
    }
  }
  if (change.is_of<DeviceClass>()) leaving_.clear();
  if (!is_built_) return;
  if (change.kind == Change::Kind::kNode) {
    offers_[index(change.host)].reset();
    note(change.host);
  } else if (change.kind == Change::Kind::kPool) {
    const Name& key = cluster_.name_in(change);
    if (pools_.contains(key)) uncounted_.insert(key);
  } else if (change.is_of<ResourceSlice>()) {
    file(cluster_.name_in(change));
  } else if (change.is_of<DeviceClass>() || change.is_of<DeviceTaintRule>()) {
    news_.is_sweeping = true;
    // A rule may choose its devices by a class.
    if (change.is_of<DeviceClass>() && cluster_.catalog().all<DeviceTaintRule>().empty()) return;
    for (const auto& [key, pool] : pools_) unstocked_.insert(key);
  }
}

DeviceIndex::News DeviceIndex::take_news() {
  settle();
  return std::exchange(news_, {});
}

std::span<const PoolOffer> DeviceIndex::offers_to(HostId host) {
  settle();
  std::optional<std::vector<PoolOffer>>& offers = offers_[index(host)];
  if (!offers) offers = gather(cluster_.node(host));
  return *offers;
}

const DevicePool* DeviceIndex::pool(const Name& key) {
  settle();
  const auto found = pools_.find(key);
  return found != pools_.end() ? &found->second : nullptr;
}

DeviceSelector& DeviceIndex::selector(const Symbol& expression) {
  return selectors_.try_emplace(expression, expression.str()).first->second;
}

const HostSet& DeviceIndex::leaving_to_devices(const ResourceName& resource) {
  const auto [entry, is_new] = leaving_.try_emplace(resource, cluster_.ledger().width());
  if (is_new) {
    for (const HostId host : cluster_.nodes()) {
      entry->second.set(host, cluster_.leaves_to_devices(resource, host));
    }
  }
  return entry->second;
}

bool DeviceIndex::is_overgrown() const {
  constexpr std::size_t kSlack = 4096;
  return selectors_.size() > kSlack + 2 * cluster_.catalog().all<ResourceClaim>().size();
}

void DeviceIndex::file(const Name& slice) {
  if (const auto old = pool_of_.extract(slice)) {
    slices_in_[old.mapped()].erase(slice);
    unstocked_.insert(old.mapped());
  }
  const auto* current = cluster_.catalog().find<ResourceSlice>(slice);
  if (current == nullptr) return;
  pool_of_[slice] = current->pool_key();
  slices_in_[current->pool_key()].insert(slice);
  unstocked_.insert(current->pool_key());
}

void DeviceIndex::settle() {
  if (!std::exchange(is_built_, true)) {
    offers_.resize(cluster_.ledger().width());
    for (const auto& [name, slice] : cluster_.catalog().all<ResourceSlice>()) file(name);
  }
  if (!unstocked_.empty()) {
    for (const Name& key : std::exchange(unstocked_, {})) stock(key);
  }
  if (uncounted_.empty()) return;
  for (const Name& key : uncounted_) {
    const auto found = pools_.find(key);
    if (found == pools_.end()) continue;
    count_use(found->second);
    touch(found->second, /*has_moved=*/false);
  }
  uncounted_.clear();
}

// Builds a pool afresh from its slices.
void DeviceIndex::stock(const Name& key) {
  if (const auto old = pools_.extract(key)) {
    touch(old.mapped(), /*has_moved=*/true);
    wide_pools_.erase(key);
    for (const DeviceShelf& shelf : old.mapped().shelves) {
      const auto local = local_pools_.find(node_of(shelf.slice));
      if (local == local_pools_.end()) continue;
      std::erase(local->second, key);
      if (local->second.empty()) local_pools_.erase(local);
    }
  }
  const absl::flat_hash_set<Name>& members = slices_in_[key];
  if (members.empty()) {
    slices_in_.erase(key);
    return;
  }

  DevicePool& pool = pools_[key] = {key};
  for (const Name& name : members) pool.shelves.push_back(shelve(name));
  std::ranges::sort(pool.shelves, {},
                    [](const DeviceShelf& shelf) -> auto& { return shelf.slice.name; });
  const CounterDirectory counters(pool);
  for (DeviceShelf& shelf : pool.shelves) {
    for (DeviceUnit& unit : shelf.units) counters.add_draws(shelf, unit);
    const Symbol node = node_of(shelf.slice);
    if (node.empty()) {
      wide_pools_.insert(key);
    } else if (std::ranges::count(local_pools_[node], key) == 0) {
      local_pools_[node].push_back(key);
    }
  }
  count_use(pool);
  touch(pool, /*has_moved=*/true);
}

DeviceShelf DeviceIndex::shelve(const Name& slice) {
  DeviceShelf shelf{*cluster_.catalog().find<ResourceSlice>(slice), ++shelved_};
  shelf.units.reserve(shelf.slice.devices->size());
  for (const Device& device : *shelf.slice.devices) {
    shelf.units.push_back({&device, taints_of(shelf.slice, device)});
    shelf.binds_late |= !device.binding->needed.empty();
  }
  return shelf;
}

void DeviceIndex::count_use(DevicePool& pool) const {
  using Holding = DeviceLedger::Holding;
  const auto device_of = [](const Holding* holding) { return &holding->device.str(); };
  absl::InlinedVector<const Holding*, 16> holdings;
  for (const Holding& each : cluster_.device_ledger().holdings_in(pool.key)) {
    holdings.push_back(&each);
  }
  std::ranges::sort(holdings, {}, device_of);
  for (DevicePool::Counter& counter : pool.counters) counter.left = counter.total;
  for (DeviceShelf& shelf : pool.shelves) {
    for (DeviceUnit& unit : shelf.units) {
      unit.is_taken = unit.has_shares = false;
      unit.consumed.clear();
      for (const Holding* holding :
           std::ranges::equal_range(holdings, &unit.device->name.str(), {}, device_of)) {
        add_holding(*holding, cluster_.features().shareable_devices, unit);
      }
      if (unit.is_free()) continue;
      for (const auto& [counter, amount] : unit.draws) pool.counters[counter].left -= amount;
    }
  }
  pool.is_overdrawn =
      std::ranges::any_of(pool.counters, &Quantity::is_negative, &DevicePool::Counter::left);
}

Interned<Taints> DeviceIndex::taints_of(const ResourceSlice& slice, const Device& device) {
  if (!cluster_.features().device_taints) return {};
  Interned<Taints> taints = device.taints;
  if (!cluster_.features().device_taint_rules) return taints;
  const auto names = [](const Symbol& wanted, const Symbol& own) {
    return wanted.empty() || wanted == own;
  };
  // What berth cannot evaluate may select the device.
  const auto selects = [&](const DeviceSelectors& selectors) {
    return std::ranges::all_of(*selectors, [&](const Symbol& expression) {
      const auto kind = selector(expression).ask(slice.driver, device).kind;
      return kind == DeviceSelector::Answer::Kind::kYes ||
             kind == DeviceSelector::Answer::Kind::kUnsupported;
    });
  };
  for (const auto& [name, rule] : cluster_.catalog().all<DeviceTaintRule>()) {
    if (!rule.taint || !names(rule.scope.driver, slice.driver) ||
        !names(rule.scope.pool, slice.pool) || !names(rule.scope.device, device.name)) {
      continue;
    }
    const auto* device_class = cluster_.catalog().find<DeviceClass>(rule.device_class);
    const bool is_of_class =
        device_class != nullptr ? selects(device_class->selectors) : rule.device_class.empty();
    if (!is_of_class || !selects(rule.selectors)) continue;
    const Taint& taint = *rule.taint;
    taints = edited(taints, [&](Taints& list) { list.push_back(taint); });
  }
  return taints;
}

// With `has_moved`, the offers that point into the pool are void.
void DeviceIndex::touch(const DevicePool& pool, bool has_moved) {
  for (const DeviceShelf& shelf : pool.shelves) {
    const std::optional<HostId> host = cluster_.find_node(node_of(shelf.slice));
    if (!host) continue;
    if (has_moved) offers_[index(*host)].reset();
    note(*host);
  }
  if (!wide_pools_.contains(pool.key)) return;
  if (has_moved) {
    if (std::exchange(has_offers_, false)) std::ranges::fill(offers_, std::nullopt);
    news_.is_sweeping = true;
  }
  news_.touches_wide_pools = true;
}

void DeviceIndex::note(HostId host) {
  news_.is_sweeping |= news_.hosts.size() == offers_.size();
  if (!news_.is_sweeping) news_.hosts.push_back(host);
}

// Pools whose devices must first be attached come last.
std::vector<PoolOffer> DeviceIndex::gather(const Node& node) {
  std::vector<PoolOffer> offers;
  const auto add = [&](const Name& key) {
    if (auto offer = offer_of(pools_.at(key), node, cluster_.features())) {
      offers.push_back(std::move(*offer));
    }
  };
  std::ranges::for_each(wide_pools_, add);
  if (const auto local = local_pools_.find(node.name); local != local_pools_.end()) {
    for (const Name& key : local->second) {
      if (!wide_pools_.contains(key)) add(key);
    }
  }
  std::ranges::sort(offers, {}, [](const PoolOffer& offer) {
    return std::pair(std::ranges::any_of(offer.shelves, &DeviceShelf::binds_late), offer.pool->key);
  });
  has_offers_ = true;
  return offers;
}

}  // namespace berth::kube
