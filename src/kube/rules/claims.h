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
    visit(which, mount, view.catalog().find<Claim>(pod.claim_of(mount)));
  }
}

inline std::string not_found(std::string_view kind, const Symbol& name) {
  return fmt::format("{} \"{}\" not found", kind, name.str());
}

}  // namespace berth::kube
