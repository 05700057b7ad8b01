#pragma once

#include "document/value.h"
#include "kube/model/storage.h"

// CSI migration: volumes that are written for an in-tree plugin, and that a CSI driver serves.
// kube-scheduler translates those of five plugins. It leaves vSphere's and Azure File's alone.

namespace berth::kube {

// Portworx's in-tree volumes count toward a node's limit only once that node has migrated them.
// Those of the other plugins always do.
inline constexpr std::string_view kPortworxPlugin = "kubernetes.io/portworx-volume";
inline constexpr std::string_view kPortworxDriver = "pxd.portworx.com";

// The CSI driver that stands in for an in-tree provisioner. Any other name is its own driver.
Symbol csi_driver_for(const Symbol& provisioner);

// nullopt unless `type`, a key of one of a pod's volumes, is that of a migrated plugin.
std::optional<Mount> migrated_mount(std::string_view type, Value source);

// If a PersistentVolume's `spec` is that of a migrated plugin, sets what follows from that. The
// volume must have its labels and its affinity.
void migrate(Value spec, Volume& volume);

}  // namespace berth::kube
