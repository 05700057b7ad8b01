#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "kube/cluster/volume_stock.h"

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

  StorageIndex(const Cluster& cluster, NodeIndex& nodes, SetPool& sets)
      : cluster_(cluster), nodes_(nodes), sets_(sets) {}

  // The node index must have followed it already.
  void follow(const Change& change);

  VolumeStock& stock();
  // The nodes that hand an in-tree plugin's volumes to its CSI driver. Valid until the next call.
  const HostSet& migrated(const Symbol& plugin);
  const Attached& attached(HostId host);
  // What would be attached if the host had just these pods.
  Attached attached(HostId host, std::span<const PodId> pods);

 private:
  using Readers = absl::flat_hash_map<Name, absl::flat_hash_set<HostId>>;

  void forget(HostId host);
  void forget_node(const Symbol& name);
  void forget_readers(Readers& readers, const Name& name);
  void forget_all();
  void file_attachment(const Name& name);

  const Cluster& cluster_;
  NodeIndex& nodes_;
  SetPool& sets_;
  std::optional<VolumeStock> stock_;
  absl::flat_hash_map<Symbol, HostSet> migrated_;
  std::vector<std::optional<Attached>> attached_;
  // The hosts for which each claim and each volume has been looked up.
  Readers claim_readers_;
  Readers volume_readers_;
  // The node of each VolumeAttachment, and the other way round.
  bool knows_attachments_ = false;
  absl::flat_hash_map<Name, Symbol> attachment_nodes_;
  absl::flat_hash_map<Symbol, absl::flat_hash_set<Name>> attachments_on_;
};

}  // namespace berth::kube
