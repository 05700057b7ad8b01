#include "kube/analysis/device_books.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/analysis/owners.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

// The value of the first of these attributes that the device has, in whatever domain.
std::string first_attribute(const Device& device, std::initializer_list<std::string_view> ids) {
  for (const std::string_view id : ids) {
    for (const auto& [name, value] : device.attributes) {
      const std::string_view written = name.str();
      if (written.substr(written.find('/') + 1) == id) return value.str();
    }
  }
  return "";
}

DeviceEntry::State state_in(const PoolOffer& offer, const DeviceUnit& unit,
                            const Features& features) {
  using enum DeviceEntry::State;
  if (!unit.is_free()) return unit.is_taken ? kTaken : kShared;
  const Device& device = *unit.device;
  if (device.is_unknown || !offer.flaw.empty() ||
      (offer.is_incomplete && features.skips_unsound_pools) ||
      (!device.draws.empty() && !features.partitionable_devices) ||
      (!device.binding->needed.empty() && !features.binding_conditions)) {
    return kUnusable;
  }
  if (!unit.taints.empty()) return kTainted;
  const bool overlaps = std::ranges::any_of(unit.draws, [&](const CounterDraw& draw) {
    return offer.pool->counters[draw.counter].left < draw.amount;
  });
  return overlaps ? kOverlapped : kFree;
}

DeviceEntry entry_for(const Cluster& cluster, const PoolOffer& offer, const DeviceShelf& shelf,
                      const DeviceUnit& unit) {
  DeviceEntry entry{.id = shelf.id_of(unit),
                    .model = model_of(shelf.slice.driver, *unit.device),
                    .state = state_in(offer, unit, cluster.features()),
                    .node = shelf.slice.reach_of(*unit.device).node,
                    .taints = unit.taints};
  if (!unit.is_free()) entry.claims = claims_on(cluster, entry.id);
  if (entry.state != DeviceEntry::State::kShared) return entry;
  for (const DeviceCapacity& capacity : *unit.device->capacities) {
    Quantity left = capacity.amount;
    if (const Quantity* used = find_portion(unit.consumed, capacity.name)) left -= *used;
    entry.left.push_back({capacity.name, std::max(left, Quantity())});
  }
  return entry;
}

std::vector<DeviceEntry> list_entries(const Cluster& cluster, DeviceIndex& index,
                                      std::span<const HostId> hosts, bool only_own) {
  std::vector<DeviceEntry> entries;
  if (cluster.catalog().all<ResourceSlice>().empty()) return entries;
  absl::flat_hash_set<const DeviceShelf*> whole_shelves;
  absl::flat_hash_set<const DeviceUnit*> single_units;
  for (const HostId host : hosts) {
    for (const PoolOffer& offer : index.offers_to(host)) {
      for (const DeviceShelf* shelf : offer.shelves) {
        const std::optional<Reach>& reach = shelf->slice.reach;
        if (reach && ((only_own && reach->node.empty()) || !whole_shelves.insert(shelf).second)) {
          continue;
        }
        const auto is_new = [&](const DeviceUnit& unit) {
          const Reach& own = *unit.device->reach;
          return (!only_own || !own.node.empty()) && own.includes(cluster.node(host)) &&
                 single_units.insert(&unit).second;
        };
        for (const DeviceUnit& unit : shelf->units) {
          if (reach || is_new(unit)) entries.push_back(entry_for(cluster, offer, *shelf, unit));
        }
      }
    }
  }
  return entries;
}

}  // namespace

DeviceModel model_of(const Symbol& driver, const Device& device) {
  std::string name = first_attribute(device, {"productName", "model", "type"});
  const std::string profile = first_attribute(device, {"profile", "partitionProfile"});
  if (!name.empty() && !profile.empty()) name += ' ';
  return {driver, name + profile};
}

std::string_view to_string(DeviceEntry::State state) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"free", "taken", "shared", "overlapped", "tainted", "unusable"});
  return kNames[static_cast<std::size_t>(state)];
}

std::vector<DeviceEntry> list_devices(const Cluster& cluster, DeviceIndex& index,
                                      std::span<const HostId> hosts) {
  return list_entries(cluster, index, hosts, /*only_own=*/false);
}

void DeviceCount::add(const DeviceEntry& entry) {
  ++total;
  if (entry.is_used()) ++used;
  if (entry.state == DeviceEntry::State::kFree) ++free;
}

DeviceCounts count_by_model(std::span<const DeviceEntry> entries) {
  DeviceCounts counts;
  for (const DeviceEntry& entry : entries) counts[entry.model].add(entry);
  return counts;
}

DeviceCounts count_own_devices(const Cluster& cluster, DeviceIndex& index,
                               std::span<const HostId> hosts) {
  return count_by_model(list_entries(cluster, index, hosts, /*only_own=*/true));
}

std::string describe(const DeviceCounts& counts, std::int64_t DeviceCount::* which) {
  std::vector<std::string> parts;
  for (const auto& [model, count] : counts) {
    if (count.*which != 0) parts.push_back(fmt::format("{} {}", count.*which, model.str()));
  }
  return join(parts, ", ");
}

std::vector<Name> claims_on(const Cluster& cluster, const DeviceId& id) {
  std::vector<Name> claims;
  for (const auto& holding : cluster.device_ledger().holdings_in(id.pool_key())) {
    if (holding.device == id.device) claims.push_back(holding.claim);
  }
  std::ranges::sort(claims);
  claims.erase(std::unique(claims.begin(), claims.end()), claims.end());
  return claims;
}

std::vector<std::string> users_of(const ResourceClaim& claim) {
  std::vector<std::string> pods;
  for (const Consumer& consumer : claim.consumers) {
    if (consumer.is_pod) pods.push_back(claim.name.ns.str() + "/" + consumer.name);
  }
  return pods;
}

std::int64_t devices_held_by(const Cluster& cluster, const Pod& pod) {
  std::int64_t devices = 0;
  for (const ResourceClaim* claim : all_claims_of(cluster, pod)) {
    if (!claim->allocation) continue;
    devices += std::ranges::count(claim->allocation->devices, false, &AllocatedDevice::is_admin);
  }
  return devices;
}

std::vector<DeviceHolder> holders_of(const Cluster& cluster, std::span<const DeviceEntry> entries) {
  std::map<std::string, DeviceCounts> held;
  Owners owners(cluster.catalog());
  for (const DeviceEntry& entry : entries) {
    std::set<std::string> references;
    for (const Name& name : entry.claims) {
      bool has_pod = false;
      for (const Consumer& consumer : cluster.catalog().find<ResourceClaim>(name)->consumers) {
        const std::optional<PodId> id = cluster.pods().find(name.ns, consumer.name);
        if (!id || !consumer.is(cluster.pod(*id))) continue;
        references.insert(owners.of(cluster.pod(*id)));
        has_pod = true;
      }
      if (!has_pod) references.insert("resourceclaim/" + name.str());
    }
    for (const std::string& reference : references) held[reference][entry.model].add(entry);
  }
  std::vector<DeviceHolder> holders;
  holders.reserve(held.size());
  for (auto& [reference, devices] : held) holders.push_back({reference, std::move(devices)});
  std::ranges::stable_sort(holders, std::greater(), [](const DeviceHolder& holder) {
    std::int64_t sum = 0;
    for (const auto& [model, count] : holder.devices) sum += count.used;
    return sum;
  });
  return holders;
}

}  // namespace berth::kube
