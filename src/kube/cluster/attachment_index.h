#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// A volume as its CSI driver sees it.
struct Attachment {
  Symbol driver;
  // Of a volume that is yet to be made, the claim's name.
  Name volume;

  BERTH_VALUE(Attachment, driver, volume)
};

using Attachments = absl::flat_hash_set<Attachment>;

// Adds the pod's volumes that count toward a node's limits. See kPortworxPlugin for the flag.
void add_attachments(const Catalog& catalog, const Pod& pod, bool has_migrated_portworx,
                     Attachments& all);

// Which volumes each node has attached, and how many more it can. Built when first asked for.
class AttachmentIndex {
 public:
  struct Attached {
    // Null if no limits are known for the node.
    const CsiNode* limits = nullptr;
    bool has_migrated_portworx = false;
    // The pods that mount anything, and what they have attached.
    std::vector<PodId> pods;
    Attachments by_pods;
    // Those that a VolumeAttachment shows to be there, although no pod uses them.
    std::vector<Attachment> lingering;

    std::int64_t count(const Symbol& driver) const;
  };

  // One driver on all nodes.
  struct Room {
    // The nodes where it runs.
    HostSet hosts;
    // By host, how many more volumes it can attach.
    std::vector<std::int32_t> spare;
  };

  explicit AttachmentIndex(const Cluster& cluster) : cluster_(cluster) {}

  void follow(const Change& change);

  // The nodes that hand an in-tree plugin's volumes to its CSI driver. Valid until the next call.
  const HostSet& migrated(const Symbol& plugin);
  const Attached& attached(HostId host);
  // What would be attached if the host had just these pods.
  Attached attached(HostId host, std::span<const PodId> pods);
  // Valid until the next call.
  const Room& room_of(const Symbol& driver);
  // Adds the hosts on which a pod has the volume.
  void add_users(const Attachment& volume, HostSet& hosts);

 private:
  using Readers = absl::flat_hash_map<Name, absl::flat_hash_set<HostId>>;

  void measure(HostId host, const Symbol& driver, Room& room);
  bool bears_on_volumes(PodId id, HostId host) const;
  void forget(HostId host);
  void file_migrations(HostId host);
  void forget_node(const Symbol& name);
  void forget_readers(Readers& readers, const Name& name);
  void forget_all();
  void file_attachment(const Name& name);

  const Cluster& cluster_;
  absl::flat_hash_map<Symbol, HostSet> migrated_;
  std::vector<std::optional<Attached>> attached_;
  // The hosts on which a pod has each volume, of those hosts that have an entry in `attached_`.
  absl::flat_hash_map<Attachment, absl::flat_hash_set<HostId>> users_;
  absl::flat_hash_map<Symbol, Room> rooms_;
  // The hosts of which the rooms are out of date. It has no width while there are no rooms.
  HostSet unmeasured_;
  // The hosts for which each claim and each volume has been looked up.
  Readers claim_readers_;
  Readers volume_readers_;
  // The node of each VolumeAttachment, and the other way round.
  bool knows_attachments_ = false;
  absl::flat_hash_map<Name, Symbol> attachment_nodes_;
  absl::flat_hash_map<Symbol, absl::flat_hash_set<Name>> attachments_on_;
};

}  // namespace berth::kube
