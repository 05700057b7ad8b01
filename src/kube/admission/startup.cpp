#include "kube/admission/startup.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/admission/claims.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

bool is_reserved(View& view, const Claim& claim) {
  return !claim.volume.empty() || !claim.selected_node.empty() ||
         view.catalog().volume_reserved_for(claim) != nullptr;
}

std::optional<std::string> never_binds(View& view, const Claim& claim) {
  const auto* storage_class = view.catalog().find<StorageClass>(claim.storage_class());
  if (storage_class == nullptr || !storage_class->waits_for_consumer || is_reserved(view, claim)) {
    return std::nullopt;
  }
  return fmt::format(
      "claim {} never binds: its class {} waits for the scheduler to choose a node, and nodeName "
      "skips the scheduler",
      claim.name.str(), storage_class->name.str());
}

// A new claim has been given any volume that it could have at once.
std::optional<std::string> finds_no_volume(const Cluster& cluster, const Claim& claim) {
  if (!claim.is_new || !cluster.knows_storage()) return std::nullopt;
  if (!claim.volume.empty()) {
    if (claim.bound && cluster.catalog().find<Volume>(claim.volume) != nullptr) return std::nullopt;
    return fmt::format("claim {} never binds: the volume {} is missing, taken or does not suit it",
                       claim.name.str(), claim.volume.str());
  }
  const auto* storage_class = cluster.catalog().find<StorageClass>(claim.storage_class());
  if (storage_class != nullptr &&
      (storage_class->waits_for_consumer || storage_class->provisions())) {
    return std::nullopt;
  }
  return fmt::format("claim {} never binds: no volume suits it, and no class makes one",
                     claim.name.str());
}

// The CSI driver of the claim's volume, or of the one that it will get. Empty if there is none.
Symbol driver_of(const Catalog& catalog, const Claim& claim) {
  if (const auto* volume = catalog.find<Volume>(claim.volume)) return volume->driver;
  const auto* storage_class = catalog.find<StorageClass>(claim.storage_class());
  return storage_class != nullptr ? driver_behind(catalog, *storage_class) : Symbol();
}

std::optional<std::string> lacks_driver(const Catalog& catalog, const Claim& claim,
                                        const Node& node) {
  const auto* installed = catalog.find<CsiNode>(node.name);
  const Symbol driver = installed != nullptr ? driver_of(catalog, claim) : Symbol();
  if (driver.empty() || std::ranges::count(installed->drivers, driver) != 0) return std::nullopt;
  return fmt::format("claim {} needs the CSI driver {}, which the CSINode of {} does not list",
                     claim.name.str(), driver.str(), node.name.str());
}

// The attach controller gives a volume to one node at a time, unless it is for many.
bool attaches_once(const Catalog& catalog, const Claim& claim) {
  const auto* volume = catalog.find<Volume>(claim.volume);
  const unsigned modes = volume != nullptr ? volume->access_modes : claim.spec.access_modes;
  if (modes == 0 || (modes & (kReadWriteMany | kReadOnlyMany)) != 0) return false;
  const Symbol name = driver_of(catalog, claim);
  const auto* driver = catalog.find<CsiDriver>(name);
  return driver != nullptr ? driver->attaches : !name.empty();
}

// Of the other pods that use the claim, the one that has its volume: one that runs, or the first.
std::optional<PodId> holder_of(View& view, const Claim& claim, PodId except) {
  const Cluster& cluster = view.cluster();
  const Token token{Token::Kind::kClaim, claim.name.ns, claim.name.name};
  if (!view.pods().is_held(token)) return std::nullopt;
  HostSet others = cluster.nodes();
  view.pods().remove_holders(token, others);
  const auto names_it = [&](const Mount& mount) {
    return mount.kind == Mount::Kind::kClaim && mount.name == claim.name.name;
  };
  const auto rank = [&](PodId id) {
    return std::pair(cluster.pod(id).phase == Phase::kPending, id);
  };
  std::optional<PodId> first;
  for (const HostId host : cluster.nodes() - others) {
    for (const PodId id : cluster.pods_on(host)) {
      const Pod& pod = cluster.pod(id);
      if (id == except || pod.ns != claim.name.ns || (first && rank(*first) < rank(id))) continue;
      if (std::ranges::any_of(*pod.spec->mounts, names_it)) first = id;
    }
  }
  return first;
}

// A taint for which the claim's pods are evicted. Null if there is none.
const Taint* evicting_taint(View& view, const ResourceClaim& claim, const AllocatedDevice& given) {
  if (!view.cluster().features().device_taints) return nullptr;
  const DevicePool* pool = view.devices().pool(given.id.pool_key());
  const DeviceOption* option = claim.spec->option_named(given.request);
  if (pool == nullptr || option == nullptr) return nullptr;
  for (const DeviceShelf& shelf : pool->shelves) {
    for (const DeviceUnit& unit : shelf.units) {
      if (unit.device->name != given.id.device) continue;
      for (const Taint& taint : *unit.taints) {
        if (taint.effect == Effect::kNoExecute && !tolerates(*option->tolerations, taint)) {
          return &taint;
        }
      }
    }
  }
  return nullptr;
}

// Only a scheduler allocates devices, and it does not see a pod that names its node.
std::optional<std::string> lacks_devices(View& view, const Pod& pod, HostId host) {
  const Cluster& cluster = view.cluster();
  if (!cluster.features().dynamic_resources) return std::nullopt;
  for (const ResourceName& resource : resources_from_devices(cluster, pod)) {
    if (!cluster.leaves_to_devices(resource, host) || claim_name(pod, {}) ||
        find_extended_claim(cluster, pod) != nullptr) {
      continue;
    }
    return fmt::format("{} comes from devices on {}, and no scheduler has allocated any for it",
                       resource.str(), cluster.node(host).name.str());
  }
  const PodClaims found = find_claims(cluster.catalog(), pod);
  if (!found.fault.empty()) {
    const bool is_sure = pod.origin != Origin::kCluster;
    return is_sure ? std::optional(found.fault) : std::nullopt;
  }
  for (const ResourceClaim* claim : found.claims) {
    if (!claim->allocation) {
      return fmt::format("no scheduler has allocated devices for the ResourceClaim {}",
                         claim->name.str());
    }
    const Interned<NodeSelector>& nodes = claim->allocation->nodes;
    if (!nodes.empty() && !matches(*nodes, cluster.node(host))) {
      return fmt::format("the devices of the ResourceClaim {} cannot be used from {}",
                         claim->name.str(), cluster.node(host).name.str());
    }
    for (const AllocatedDevice& given : claim->allocation->devices) {
      if (const Taint* taint = evicting_taint(view, *claim, given)) {
        return fmt::format("it is evicted for the taint {} of the device {}", taint->str(),
                           given.id.str());
      }
    }
    if (claim->consumers.size() >= kMostClaimConsumers && !claim->is_reserved_for(pod)) {
      return fmt::format("the ResourceClaim {} has {} consumers already", claim->name.str(),
                         kMostClaimConsumers);
    }
  }
  return std::nullopt;
}

}  // namespace

bool may_not_start(const Cluster& cluster, const Pod& pod) {
  return !pod.spec->mounts.empty() || asks_for_devices(cluster, pod);
}

std::optional<HostId> host_with_its_volume(View& view, PodId id) {
  const Pod& pod = view.cluster().pod(id);
  for (const Mount& mount : *pod.spec->mounts) {
    const Claim* claim = view.catalog().claim_behind(pod, mount);
    if (claim == nullptr || !attaches_once(view.catalog(), *claim)) continue;
    if (const auto holder = holder_of(view, *claim, id)) return view.cluster().host_of(*holder);
  }
  return std::nullopt;
}

std::optional<std::string> why_not_start(View& view, PodId id, HostId host) {
  const Cluster& cluster = view.cluster();
  const Pod& pod = cluster.pod(id);
  if (pod.phase == Phase::kRunning && cluster.host_of(id) == host) return std::nullopt;
  for (const Mount& mount : *pod.spec->mounts) {
    const Claim* claim = cluster.catalog().claim_behind(pod, mount);
    if (claim == nullptr) continue;
    // A pod that is only thought of on the host would pass the scheduler first.
    if (auto why = pod.node.empty() ? std::nullopt : never_binds(view, *claim)) return why;
    if (auto why = finds_no_volume(cluster, *claim)) return why;
    if (auto why = lacks_driver(cluster.catalog(), *claim, cluster.node(host))) return why;
    if (!attaches_once(cluster.catalog(), *claim)) continue;
    const std::optional<PodId> holder = holder_of(view, *claim, id);
    if (!holder || cluster.host_of(*holder) == host) continue;
    return fmt::format(
        "Multi-Attach error: the ReadWriteOnce volume of claim {} cannot be attached to {} while "
        "pod {} uses it on {}",
        claim->name.str(), cluster.node(host).name.str(), cluster.pod(*holder).full_name(),
        cluster.pod(*holder).node.str());
  }
  return cluster.host_of(id) == host ? lacks_devices(view, pod, host) : std::nullopt;
}

}  // namespace berth::kube
