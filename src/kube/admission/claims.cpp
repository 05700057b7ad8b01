#include "kube/admission/claims.h"

#include "base/intern.h"

namespace berth::kube {
namespace {

const Volume* best_volume_for(const Catalog& catalog, const Claim& claim) {
  const Volume* best = nullptr;
  for (const auto& [name, volume] : catalog.all<Volume>()) {
    if (!volume.suits(claim)) continue;
    if (volume.is_reserved_for(claim)) return &volume;
    if (best == nullptr || volume.size < best->size) best = &volume;
  }
  return best;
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

}  // namespace

void add_claim(Cluster& cluster, Claim claim) {
  if (!cluster.knows_storage()) return;
  const Catalog& catalog = cluster.catalog();
  claim.is_new = true;
  for (const auto& [name, storage_class] : catalog.all<StorageClass>()) {
    if (storage_class.is_default && !claim.spec.storage_class) claim.spec.storage_class = name.name;
  }
  const auto* storage_class = catalog.find<StorageClass>(claim.storage_class());
  const bool at_once = storage_class == nullptr || !storage_class->waits_for_consumer;
  const Volume* volume = !claim.volume.empty() ? catalog.find<Volume>(claim.volume)
                         : at_once             ? best_volume_for(catalog, claim)
                                               : nullptr;
  if (volume != nullptr) return bind_claim(cluster, std::move(claim), *volume);
  cluster.put(Object(std::move(claim)));
}

void settle_new_claims(Cluster& cluster) {
  for (const auto& [name, claim] : cluster.catalog().all<Claim>()) {
    if (claim.is_new) add_claim(cluster, claim);
  }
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
