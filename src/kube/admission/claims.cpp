#include "kube/admission/claims.h"

#include <fmt/core.h>

#include "base/intern.h"
#include "kube/admission/object_quota.h"
#include "kube/model/migration.h"
#include "kube/model/volume_shelf.h"

namespace berth::kube {
namespace {

const Volume* best_volume_for(const Catalog& catalog, const Claim& claim) {
  if (const Volume* reserved = catalog.volume_reserved_for(claim)) return reserved;
  return catalog.unclaimed_volumes().first_for(
      claim, [&](const Volume& volume) { return volume.suits(claim); });
}

// For a claim that names its volume. The volume controller's checkVolumeSatisfyClaim() does not
// look at the claim's selector, and is not asked about a volume that has a claimRef.
bool may_have_named(const Claim& claim, const Volume& volume) {
  if (!volume.claim.name.empty()) return volume.is_reserved_for(claim);
  const ClaimSpec& spec = claim.spec;
  return !volume.deleting && volume.size >= spec.size && volume.block == spec.block &&
         volume.storage_class == claim.storage_class() &&
         (spec.access_modes & ~volume.access_modes) == 0;
}

void bind_claim(Cluster& cluster, Claim claim, Volume volume) {
  volume.claim = claim.name;
  volume.claim_uid = claim.uid;
  volume.available = false;
  claim.volume = volume.name.name;
  claim.bound = true;
  cluster.put(Object(std::move(volume)));
  cluster.put(Object(std::move(claim)));
}

// Of several the newest, and of those the first by name. One without a time is about to be made.
const StorageClass* default_storage_class(const Catalog& catalog) {
  const auto age = [](const StorageClass& each) { return std::pair(!each.created, each.created); };
  const StorageClass* newest = nullptr;
  for (const auto& [name, each] : catalog.all<StorageClass>()) {
    if (each.is_default && (newest == nullptr || age(each) > age(*newest))) newest = &each;
  }
  return newest;
}

std::optional<std::string> admit_claim(Cluster& cluster, const Claim& claim) {
  const Quantity& size = claim.spec.size;
  for (const auto& [name, range] : cluster.catalog().in<LimitRange>(claim.name.ns)) {
    const bool is_small = range.min_storage && size < *range.min_storage;
    if (is_small || (range.max_storage && size > *range.max_storage)) {
      return fmt::format("{} storage usage per PersistentVolumeClaim is {}, but request is {}",
                         is_small ? "minimum" : "maximum",
                         (is_small ? range.min_storage : range.max_storage)->str(), size.str());
    }
  }
  return charge_object(cluster, claim.name.ns, quota_cost(claim));
}

// The pod's claims that have no volume, and whose class makes one.
std::vector<std::pair<const Claim*, const StorageClass*>> claims_to_provision(
    const Catalog& catalog, const Pod& pod) {
  std::vector<std::pair<const Claim*, const StorageClass*>> found;
  for (const Mount& mount : *pod.spec->mounts) {
    const Claim* claim = catalog.claim_behind(pod, mount);
    if (claim == nullptr || !claim->volume.empty()) continue;
    const auto* storage_class = catalog.find<StorageClass>(claim->storage_class());
    if (storage_class != nullptr && storage_class->provisions()) {
      found.emplace_back(claim, storage_class);
    }
  }
  return found;
}

// An empty `reach` is anywhere.
void provision(Cluster& cluster, const Claim& claim, const StorageClass& storage_class,
               const NodeSelector& reach) {
  const Symbol name("(to be made for " + claim.name.str() + ")");
  bind_claim(cluster, claim,
             {.name = {{}, name},
              .storage_class = claim.storage_class(),
              .size = claim.spec.size,
              .access_modes = claim.spec.access_modes,
              .node_affinity = reach.empty() ? std::nullopt : std::optional(reach),
              .driver = driver_behind(cluster.catalog(), storage_class),
              .handle = name});
}

// Where the cluster's storage is unknown the volume rules do not run, so none has selected the
// node.
void select_node_for_claims(Cluster& cluster, const Pod& pod) {
  for (const Mount& mount : *pod.spec->mounts) {
    const Claim* claim = cluster.catalog().claim_behind(pod, mount);
    if (claim == nullptr || !claim->volume.empty() || !claim->selected_node.empty()) continue;
    const auto* storage_class = cluster.catalog().find<StorageClass>(claim->storage_class());
    if (storage_class == nullptr || !storage_class->waits_for_consumer) continue;
    Claim selected = *claim;
    selected.selected_node = pod.node;
    cluster.put(Object(std::move(selected)));
  }
}

}  // namespace

Symbol driver_behind(const Catalog& catalog, const StorageClass& storage_class) {
  const Symbol name = csi_driver_for(storage_class.provisioner);
  // A driver need not have an object.
  const bool is_driver = catalog.find<CsiDriver>(name) != nullptr ||
                         name != storage_class.provisioner ||
                         name.str().find("csi") != std::string::npos;
  return is_driver ? name : Symbol();
}

void add_claim(Cluster& cluster, Claim claim) {
  const Catalog& catalog = cluster.catalog();
  claim.is_new = true;
  if (const StorageClass* usual = default_storage_class(catalog);
      usual != nullptr && !claim.spec.storage_class) {
    claim.spec.storage_class = usual->name.name;
  }
  // A pod's replacement takes the place of its ephemeral claims too.
  const auto* known = catalog.find<Claim>(claim.name);
  if (known == nullptr || known->controller.empty() || !known->refusal.empty()) {
    if (const std::optional<std::string> why = admit_claim(cluster, claim)) {
      claim.refusal = Symbol(fmt::format("persistentvolumeclaims \"{}\" is forbidden: {}",
                                         claim.name.name.str(), *why));
      return cluster.put(Object(std::move(claim)));
    }
  }
  const auto* storage_class = catalog.find<StorageClass>(claim.storage_class());
  const bool at_once = storage_class == nullptr || !storage_class->waits_for_consumer;
  const Volume* volume = !claim.volume.empty() ? catalog.find<Volume>(claim.volume)
                         : at_once             ? best_volume_for(catalog, claim)
                                               : nullptr;
  if (volume != nullptr && (claim.volume.empty() || may_have_named(claim, *volume))) {
    return bind_claim(cluster, std::move(claim), *volume);
  }
  if (volume != nullptr) claim.bound = false;
  cluster.put(Object(std::move(claim)));
}

void settle_new_claims(Cluster& cluster) {
  for (const auto& [name, claim] : cluster.catalog().all<Claim>()) {
    if (claim.is_new) add_claim(cluster, claim);
  }
}

void provision_shared_claims(Cluster& cluster, const Pod& pod) {
  const Catalog& catalog = cluster.catalog();
  for (const auto& [claim, storage_class] : claims_to_provision(catalog, pod)) {
    if (claim->spec.is_shared() && catalog.volume_reserved_for(*claim) == nullptr) {
      provision(cluster, *claim, *storage_class, storage_class->allowed_topologies);
    }
  }
  if (!cluster.knows_storage()) select_node_for_claims(cluster, pod);
}

bool provision_selected_claims(Cluster& cluster, const Pod& pod) {
  bool has_provisioned = false;
  for (const auto& [claim, storage_class] : claims_to_provision(cluster.catalog(), pod)) {
    const std::optional<HostId> host = cluster.find_node(claim->selected_node);
    if (!claim->is_new || !host || storage_class->allowed_topologies.empty()) continue;
    NodeTerm near;
    for (const Requirement& each : storage_class->allowed_topologies.front().labels.requirements) {
      const Symbol* value = cluster.node(*host).labels.find(each.key);
      near.labels.require(value != nullptr ? Requirement{each.key, Operator::kIn, {*value}} : each);
    }
    provision(cluster, *claim, *storage_class, {near});
    has_provisioned = true;
  }
  return has_provisioned;
}

void provision_claims_in_use(Cluster& cluster, const Pod& pod) {
  const Catalog& catalog = cluster.catalog();
  for (const auto& [claim, storage_class] : claims_to_provision(catalog, pod)) {
    const std::optional<HostId> host = cluster.find_node(claim->selected_node);
    const auto* drivers = catalog.find<CsiNode>(claim->selected_node);
    const Symbol driver = csi_driver_for(storage_class->provisioner);
    if (!host || drivers == nullptr) continue;
    NodeTerm near;
    for (const auto& [owner, key] : drivers->topology_keys) {
      const Symbol* value = cluster.node(*host).labels.find(key);
      if (owner == driver && value != nullptr) near.labels.require({key, Operator::kIn, {*value}});
    }
    if (!near.labels.empty()) provision(cluster, *claim, *storage_class, {near});
  }
}

Symbol claim_refusal(const Catalog& catalog, const Pod& pod) {
  for (const Mount& mount : *pod.spec->mounts) {
    const Claim* claim = catalog.claim_behind(pod, mount);
    if (claim != nullptr && !claim->refusal.empty()) return claim->refusal;
  }
  return {};
}

void add_ephemeral_claims(Cluster& cluster, const Pod& pod) {
  for (const Mount& mount : *pod.spec->mounts) {
    if (mount.kind != Mount::Kind::kEphemeral) continue;
    const Controller owner{Symbol("Pod"), Symbol(pod.name), Symbol(pod.uid)};
    add_claim(cluster,
              {.name = pod.claim_of(mount), .spec = *mount.claim, .controller = intern(owner)});
  }
}

}  // namespace berth::kube
