#pragma once

#include <fmt/core.h>

#include "kube/rules/rule.h"

// What the volume rules share.

namespace berth::kube {

// Calls visit(which, mount, claim) for each mount that has a claim. The claim is null if it is
// missing. Where the cluster's storage is unknown, nothing is visited.
template <typename Visit>
void for_each_claim(const Pod& pod, const View& view, Visit visit) {
  const std::vector<Mount>& mounts = *pod.spec->mounts;
  if (mounts.empty() || !view.cluster().knows_storage()) return;
  for (std::size_t which = 0; which < mounts.size(); ++which) {
    const Mount& mount = mounts[which];
    if (!mount.has_claim()) continue;
    visit(which, mount, view.catalog().claim_behind(pod, mount));
  }
}

// Evictions free disks and claims, and replace ephemeral ones.
inline constexpr Changes kVolumesMayDiffer = kRoomFreed | kStorageChanged;

// Replicas have claims of their own, and one's volume may be another's last.
inline Traits volume_traits(const Pod& pod) {
  const bool has_volumes = !pod.spec->mounts.empty();
  return {.reaches_other_nodes = has_volumes, .differs_from_replicas = has_volumes};
}

inline const Mount& mount_of(const Obstacle& obstacle) {
  return (*obstacle.pod.spec->mounts)[obstacle.reason.which];
}

// "volume pv-1 of claim data (zone=a)", with `where(volume)` in the brackets.
template <typename Where>
std::string name_volume(const Obstacle& obstacle, Where where) {
  const Catalog& catalog = obstacle.view.catalog();
  const Claim& claim = *catalog.find<Claim>(obstacle.pod.claim_of(mount_of(obstacle)));
  const Volume& volume = *catalog.find<Volume>(claim.volume);
  return fmt::format("volume {} of claim {} ({})", volume.name.str(), claim.name.name.str(),
                     where(volume));
}

inline std::string not_found(std::string_view kind, const Symbol& name) {
  return fmt::format("{} \"{}\" not found", kind, name.str());
}

}  // namespace berth::kube
