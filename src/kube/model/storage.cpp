#include "kube/model/storage.h"

#include <algorithm>

namespace berth::kube {

bool Volume::suits(const Claim& wanted) const {
  const ClaimSpec& spec = wanted.spec;
  if (deleting || size < spec.size || block != spec.block ||
      attributes_class != spec.attributes_class || storage_class != wanted.storage_class()) {
    return false;
  }
  if (!claim.name.empty()) return is_reserved_for(wanted);
  return available && spec.selector.matches(labels) && (spec.access_modes & ~access_modes) == 0;
}

bool CsiNode::has_migrated(std::string_view plugin) const {
  return std::ranges::count(migrated_plugins, plugin, &Symbol::str) != 0;
}

const std::optional<NodeSelector>& affinity_of(const Volume& volume, const CsiNode* node) {
  const bool is_migrated = node != nullptr && node->has_migrated(volume.in_tree_plugin.str());
  return is_migrated ? volume.migrated_affinity : volume.node_affinity;
}

}  // namespace berth::kube
