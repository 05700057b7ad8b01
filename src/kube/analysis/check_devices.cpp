// Device claims against each other, against their pods and against the slices.

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/analysis/checks.h"
#include "kube/analysis/device_books.h"
#include "kube/cluster/pod_claims.h"
#include "kube/rules/device_shortage.h"

namespace berth::kube {
namespace {

using Holding = DeviceLedger::Holding;

constexpr std::string_view kEndOneHolder =
    "Delete the pods of all but one of the claims, and look for a second scheduler that allocates "
    "devices, or a driver that has changed its slices.";

// A pool's name may have slashes, and Finding::ns() would then mistake part of it for a namespace.
std::string pool_reference(const Name& pool) {
  std::string name = pool.name.str();
  std::ranges::replace(name, '/', ':');
  return fmt::format("pool/{}:{}", pool.ns.str(), name);
}

std::string list_claims(std::span<const Holding* const> holdings) {
  std::vector<std::string> names;
  for (const Holding* holding : holdings) names.push_back(holding->claim.str());
  std::ranges::sort(names);
  return list_some(names, 4);
}

std::int64_t newest_generation(const DevicePool& pool) {
  std::int64_t newest = pool.shelves.front().slice.generation;
  for (const DeviceShelf& shelf : pool.shelves) newest = std::max(newest, shelf.slice.generation);
  return newest;
}

void check_holdings(const Cluster& cluster, const Name& pool, Findings& findings) {
  std::map<Symbol, std::vector<const Holding*>> by_device;
  for (const Holding& each : cluster.device_ledger().holdings_in(pool)) {
    by_device[each.device].push_back(&each);
  }
  for (const auto& [device, holdings] : by_device) {
    if (holdings.size() < 2 || std::ranges::all_of(holdings, &Holding::is_share)) continue;
    findings.push_back({FindingKind::kDeviceGivenTwice, pool_reference(pool),
                        fmt::format("Its device {} is allocated {} times, to {}.", device.str(),
                                    holdings.size(), list_claims(holdings)),
                        std::string(kEndOneHolder)});
  }
}

// Shares of one device, and partitions of one piece of hardware.
void check_parts(const DevicePool& pool, Findings& findings) {
  const std::int64_t generation = newest_generation(pool);
  const auto report = [&](std::string message) {
    findings.push_back({FindingKind::kDeviceGivenTwice, pool_reference(pool.key),
                        std::move(message), std::string(kEndOneHolder)});
  };
  std::set<Symbol> overdrawn;
  for (const DevicePool::Counter& counter : pool.counters) {
    if (counter.generation != generation || !counter.left.is_negative()) continue;
    if (!overdrawn.insert(counter.set).second) continue;
    Quantity used = counter.total;
    used -= counter.left;
    report(fmt::format("The partitions in use overlap: they take {} of {} in {}, which has {}.",
                       used.str(), counter.name.str(), counter.set.str(), counter.total.str()));
  }
  for (const DeviceShelf& shelf : pool.shelves) {
    if (shelf.slice.generation != generation) continue;
    for (const DeviceUnit& unit : shelf.units) {
      for (const DeviceCapacity& capacity : *unit.device->capacities) {
        const Quantity* used = find_portion(unit.consumed, capacity.name);
        if (used == nullptr || *used <= capacity.amount) continue;
        report(fmt::format("The shares of its device {} add up to {} of {}, and it has {}.",
                           unit.device->name.str(), used->str(), capacity.name.str(),
                           capacity.amount.str()));
      }
    }
  }
}

// Empty if the newest generation is whole and valid.
std::string fault_in(const DevicePool& pool) {
  const std::int64_t generation = newest_generation(pool);
  std::int64_t published = 0;
  std::int64_t announced = 0;
  std::string flaw;
  std::set<Symbol> names;
  for (const DeviceShelf& shelf : pool.shelves) {
    if (shelf.slice.generation != generation) continue;
    ++published;
    announced = shelf.slice.pool_size;
    if (!shelf.flaw.empty()) flaw = shelf.flaw;
    for (const Device& device : *shelf.slice.devices) {
      if (!names.insert(device.name).second) flaw = "duplicate device name " + device.name.str();
    }
  }
  if (published != announced) {
    return fmt::format("Its driver has announced {} for generation {}, and published {}.",
                       counted(announced, "ResourceSlice"), generation, published);
  }
  return flaw.empty() ? "" : fmt::format("It is invalid: {}.", flaw);
}

void check_pool(const DevicePool& pool, const Features& features, Findings& findings) {
  check_parts(pool, findings);
  std::string fault = fault_in(pool);
  if (fault.empty()) return;
  findings.push_back(
      {FindingKind::kIncompletePool, pool_reference(pool.key), std::move(fault),
       fmt::format("{} If that lasts for more than a moment, look at the driver's log.",
                   features.skips_unsound_pools
                       ? "The scheduler takes no device from such a pool."
                       : "Such a pool can end a pod's attempt on all nodes with an error.")});
}

// The claims that a pod names or owns, unless that pod has ended.
absl::flat_hash_set<const ResourceClaim*> wanted_claims(const Cluster& cluster) {
  absl::flat_hash_set<const ResourceClaim*> wanted;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.is_finished()) return;
    for (const ResourceClaim* claim : all_claims_of(cluster, pod)) wanted.insert(claim);
  });
  return wanted;
}

void check_unused(const Cluster& cluster, const ResourceClaim& claim, Findings& findings) {
  const auto held =
      std::ranges::count(claim.allocation->devices, false, &AllocatedDevice::is_admin);
  const auto is_live = [&](const Consumer& consumer) {
    if (!consumer.is_pod) return true;
    const std::optional<PodId> id = cluster.pods().find(claim.name.ns, consumer.name);
    return id && consumer.is(cluster.pod(*id)) && !cluster.pod(*id).is_finished();
  };
  if (held == 0 || std::ranges::any_of(claim.consumers, is_live)) return;
  findings.push_back(
      {FindingKind::kUnusedClaim,
       "resourceclaim/" + claim.name.str(),
       claim.consumers.empty()
           ? fmt::format("It holds {}, and no pod uses it or waits for it.",
                         counted(held, "device"))
           : fmt::format("It holds {} for pods that have ended or are not in the input: {}.",
                         counted(held, "device"), list_some(users_of(claim), 3)),
       "No other pod can have those devices. If the input has all of the namespace's pods, delete "
       "the claim, or find out why kube-controller-manager has not deallocated it.",
       {{"devices", held}}});
}

void check_listed(const ResourceClaim& claim, DeviceIndex& index, Findings& findings) {
  std::vector<std::string> missing;
  for (const AllocatedDevice& device : claim.allocation->devices) {
    const DevicePool* pool = index.pool(device.id.pool_key());
    const auto lists_it = [&](const DeviceShelf& shelf) {
      return std::ranges::count(*shelf.slice.devices, device.id.device, &Device::name) != 0;
    };
    if (pool == nullptr || std::ranges::none_of(pool->shelves, lists_it)) {
      missing.push_back(device.id.str());
    }
  }
  if (missing.empty()) return;
  findings.push_back(
      {FindingKind::kMissingDevice,
       "resourceclaim/" + claim.name.str(),
       fmt::format("It holds {}, which no ResourceSlice lists.", list_some(missing, 3)),
       "The device may have failed, or its driver may be down. The claim keeps it "
       "until its pods are deleted.",
       {{"devices", std::ssize(missing)}}});
}

// A device plugin and a DRA driver know nothing of each other.
void check_plugin(View& view, const DeviceClass& offering, HostId host, Findings& findings) {
  const Cluster& cluster = view.cluster();
  const ResourceName resource(offering.extended_resource.str());
  const auto has_it_of_plugin = [&](PodId id) {
    const Pod& pod = cluster.pod(id);
    return pod.phase == Phase::kRunning && pod.footprint().requests[resource] != 0 &&
           !claim_name(pod, {}) && find_extended_claim(cluster, pod) == nullptr;
  };
  const bool is_listed = cluster.node(host).allocatable[resource] != 0;
  if (!is_listed && std::ranges::none_of(cluster.pods_on(host), has_it_of_plugin)) return;
  const DeviceMatcher matcher(view.devices(), offering, {});
  std::int64_t devices = 0;
  for_each_device(view, host, [&](const OfferedDevice& each) {
    if (matcher.sift(each.shelf, each.unit).step == Sifting::Step::kPassed) ++devices;
  });
  if (devices == 0) return;
  findings.push_back(
      {FindingKind::kDevicesCountedTwice,
       "node/" + cluster.node(host).name.str(),
       fmt::format("It offers {} of the class {} to claims, and {} {} of a device plugin.",
                   counted(devices, "device"), offering.name.str(),
                   is_listed ? "also lists" : "its pods still hold", resource.str()),
       "The scheduler counts the two apart, so two pods may get one device. Drain the node, and "
       "run either the device plugin or the DRA driver on it.",
       {{"devices", devices}}});
}

}  // namespace

void check_devices(Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  const auto& slices = cluster.catalog().all<ResourceSlice>();
  const auto& claims = cluster.catalog().all<ResourceClaim>();
  if (slices.empty() && claims.empty()) return;
  DeviceIndex& index = scenario.engine().view().devices();
  const absl::flat_hash_set<const ResourceClaim*> wanted = wanted_claims(cluster);
  std::set<Name> pools;
  for (const auto& [name, slice] : slices) pools.insert(slice.pool_key());
  for (const auto& [name, claim] : claims) {
    if (!claim.allocation) continue;
    for (const AllocatedDevice& device : claim.allocation->devices) {
      pools.insert(device.id.pool_key());
    }
    if (!wanted.contains(&claim)) check_unused(cluster, claim, findings);
    if (!slices.empty()) check_listed(claim, index, findings);
  }
  for (const auto& [name, offering] : cluster.catalog().all<DeviceClass>()) {
    if (offering.extended_resource.empty()) continue;
    for (const HostId host : cluster.nodes()) {
      check_plugin(scenario.engine().view(), offering, host, findings);
    }
  }
  for (const Name& key : pools) {
    check_holdings(cluster, key, findings);
    if (const DevicePool* pool = index.pool(key)) check_pool(*pool, cluster.features(), findings);
  }
}

}  // namespace berth::kube
