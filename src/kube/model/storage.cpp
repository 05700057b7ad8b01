#include "kube/model/storage.h"

#include <array>

namespace berth::kube {

bool Volume::suits(const Claim& wanted) const {
  const ClaimSpec& spec = wanted.spec;
  if (deleting || bytes < spec.bytes || block != spec.block ||
      attributes_class != spec.attributes_class || storage_class != wanted.storage_class()) {
    return false;
  }
  if (!claim.name.empty()) return is_reserved_for(wanted);
  return available && spec.selector.matches(labels) && (spec.access_modes & ~access_modes) == 0;
}

Symbol csi_driver_for(const Symbol& provisioner) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kMigrated{{
      {"kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
      {"kubernetes.io/azure-disk", "disk.csi.azure.com"},
      {"kubernetes.io/azure-file", "file.csi.azure.com"},
      {"kubernetes.io/cinder", "cinder.csi.openstack.org"},
      {"kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
      {"kubernetes.io/portworx-volume", "pxd.portworx.com"},
      {"kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"},
  }};
  for (const auto& [in_tree, driver] : kMigrated) {
    if (provisioner == in_tree) return Symbol(driver);
  }
  return provisioner;
}

}  // namespace berth::kube
