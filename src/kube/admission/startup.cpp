#include "kube/admission/startup.h"

#include <fmt/core.h>

namespace berth::kube {
namespace {

std::optional<std::string> never_binds(const Catalog& catalog, const Claim& claim) {
  const auto* storage_class = catalog.find<StorageClass>(claim.storage_class());
  if (!claim.volume.empty() || !claim.selected_node.empty() || storage_class == nullptr ||
      !storage_class->waits_for_consumer || !storage_class->provisions()) {
    return std::nullopt;
  }
  return fmt::format(
      "claim {} never binds: its class {} waits for the scheduler to choose a node, and nodeName "
      "skips the scheduler",
      claim.name.str(), storage_class->name.str());
}

}  // namespace

std::optional<std::string> why_not_start(const Cluster& cluster, PodId id, HostId /*host*/) {
  const Pod& pod = cluster.pod(id);
  for (const Mount& mount : *pod.spec->mounts) {
    if (!mount.has_claim()) continue;
    const auto* claim = cluster.catalog().find<Claim>(pod.claim_of(mount));
    if (claim == nullptr) continue;
    if (auto why = never_binds(cluster.catalog(), *claim)) return why;
  }
  return std::nullopt;
}

}  // namespace berth::kube
