#include "kube/input/storage_gaps.h"

#include <set>

namespace berth::kube {

void suppose_storage_classes(Inventory& inventory) {
  static const Symbol unknown("(unknown)");
  Catalog& catalog = inventory.catalog;
  std::set<Symbol> names{unknown};
  const auto add_ephemeral = [&](const PodSpec& spec) {
    for (const Mount& mount : *spec.mounts) {
      names.insert(mount.claim->storage_class.value_or(unknown));
    }
  };
  for (const auto& [name, claim] : catalog.all<Claim>()) {
    if (claim.is_new) names.insert(claim.storage_class());
  }
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    for (const auto& [volume, spec] : workload.claim_templates) {
      names.insert(spec.storage_class.value_or(unknown));
    }
    add_ephemeral(*workload.pod.spec);
  }
  inventory.pods.for_each([&](PodId, const Pod& pod) { add_ephemeral(*pod.spec); });
  names.erase(Symbol());
  for (const Symbol& name : names) {
    catalog.put(
        StorageClass{.name = {{}, name}, .provisioner = unknown, .is_default = name == unknown});
  }
}

}  // namespace berth::kube
