#pragma once

#include <absl/container/flat_hash_map.h>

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

// Adds those of the pod that are not in the list yet.
void add_attachments(const Catalog& catalog, const Pod& pod, std::vector<Attachment>& list);

// Which volumes each node could be given, and which it has attached. Built when first asked for.
class StorageIndex {
 public:
  struct Attached {
    // Null if no limits are known for the node.
    const CsiNode* limits = nullptr;
    std::vector<Attachment> by_pods;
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
  const Attached& attached(HostId host);
  // What would be attached if the host had just these pods.
  Attached attached(HostId host, std::span<const PodId> pods);

 private:
  const Cluster& cluster_;
  NodeIndex& nodes_;
  SetPool& sets_;
  std::array<std::uint64_t, 5> revisions_{};
  std::optional<Spare> spare_;
  std::vector<std::optional<Attached>> attached_;
  std::optional<absl::flat_hash_map<Symbol, std::vector<Attachment>>> reported_;
};

}  // namespace berth::kube
