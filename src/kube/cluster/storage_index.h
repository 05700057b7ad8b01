#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>

#include "kube/cluster/node_index.h"

namespace berth::kube {

// A volume as its CSI driver sees it.
struct Attachment {
  Symbol driver;
  // Of a volume that is yet to be made, the claim's name.
  Name volume;

  BERTH_VALUE(Attachment, driver, volume)
};

using Attachments = absl::flat_hash_set<Attachment>;

// Those of the pod that count toward the limits of a node. See kPortworxPlugin for the flag.
void add_attachments(const Catalog& catalog, const Pod& pod, bool has_migrated_portworx,
                     Attachments& all);

// Which volumes each node could be given, and which it has attached. Built when first asked for.
class StorageIndex {
 public:
  struct Attached {
    // Null if no limits are known for the node.
    const CsiNode* limits = nullptr;
    bool has_migrated_portworx = false;
    Attachments by_pods;
    // Those that a VolumeAttachment shows to be there, although no pod uses them.
    std::vector<Attachment> lingering;

    std::int64_t count(const Symbol& driver) const;
  };
  // The volumes that no bound claim has.
  struct Spare {
    std::vector<const Volume*> all;
    std::vector<const Volume*> anywhere;
    // The others, by the hosts that can reach them.
    std::vector<std::vector<const Volume*>> local;
  };

  StorageIndex(const Cluster& cluster, NodeIndex& nodes, SetPool& sets)
      : cluster_(cluster), nodes_(nodes), sets_(sets) {}

  // Follows changes to the catalog, to the pods of one host, and to any node.
  void refresh();
  void refresh(HostId host);
  void refresh_nodes();

  const Spare& spare();
  // The nodes that hand an in-tree plugin's volumes to its CSI driver. Valid until the next call.
  const HostSet& migrated(const Symbol& plugin);
  const Attached& attached(HostId host);
  // What would be attached if the host had just these pods.
  Attached attached(HostId host, std::span<const PodId> pods);

 private:
  const Cluster& cluster_;
  NodeIndex& nodes_;
  SetPool& sets_;
  std::array<std::uint64_t, 5> revisions_{};
  std::optional<Spare> spare_;
  absl::flat_hash_map<Symbol, HostSet> migrated_;
  std::vector<std::optional<Attached>> attached_;
  std::optional<absl::flat_hash_map<Symbol, std::vector<Attachment>>> reported_;
};

}  // namespace berth::kube
