#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/timestamp.h"
#include "kube/model/name.h"
#include "kube/model/node.h"

namespace berth::kube {

// A bit each.
enum AccessMode : std::uint8_t {
  kReadWriteOnce = 1,
  kReadOnlyMany = 2,
  kReadWriteMany = 4,
  kReadWriteOncePod = 8,
};

// What a claim asks for.
struct ClaimSpec {
  // If unset, it asks for the default class. An empty name asks for no class.
  std::optional<Symbol> storage_class;
  Symbol attributes_class;
  Quantity size;
  std::uint8_t access_modes = 0;
  bool block = false;
  Selector selector;

  // Whether pods on several nodes may use it.
  bool is_shared() const { return (access_modes & (kReadWriteMany | kReadOnlyMany)) != 0; }
  BERTH_VALUE(ClaimSpec, storage_class, attributes_class, size, access_modes, block, selector)
};

// One of a pod's volumes, if it is of a kind that bears on scheduling.
struct Mount {
  enum class Kind : std::uint8_t {
    kClaim,      // `name` is the claim's.
    kEphemeral,  // `name` is the volume's, and the claim's is POD-VOLUME.
    kDisk,       // `name` identifies a disk that two pods on a node cannot both write.
    kAttached,   // `name` is the handle of an inline disk that `driver` attaches.
  };

  Kind kind = Kind::kClaim;
  Symbol name;
  bool read_only = false;
  // Of an ephemeral volume.
  Interned<ClaimSpec> claim;
  Symbol driver;

  bool has_claim() const { return kind == Kind::kClaim || kind == Kind::kEphemeral; }
  BERTH_VALUE(Mount, kind, name, read_only, claim, driver)
};

struct Claim {
  Name name;
  Symbol uid;
  ClaimSpec spec;
  Symbol volume;
  // The volume controller has finished binding it to `volume`.
  bool bound = false;
  bool lost = false;
  bool deleting = false;
  // Written in a manifest, so no controller has had the chance to bind it yet.
  bool is_new = false;
  // Where a scheduler has asked for its volume to be provisioned.
  Symbol selected_node;
  // Why the API server would not create it. Empty if it would.
  Symbol refusal;
  Interned<Controller> controller;

  Symbol storage_class() const { return spec.storage_class.value_or(Symbol()); }
  bool operator==(const Claim&) const = default;
};

struct Volume {
  Name name;
  Labels labels;
  Symbol storage_class;
  Symbol attributes_class;
  Quantity size;
  std::uint8_t access_modes = 0;
  bool block = false;
  bool available = true;
  bool deleting = false;
  // spec.claimRef. The name is empty if there is none.
  Name claim;
  Symbol claim_uid;
  std::optional<NodeSelector> node_affinity;
  // The CSI driver that attaches it, if any, and the driver's name for it.
  Symbol driver;
  Symbol handle;
  // Of a volume that is written for an in-tree plugin, which that driver has replaced: the plugin,
  // and the affinity that counts on the nodes that have made the change.
  Symbol in_tree_plugin;
  std::optional<NodeSelector> migrated_affinity;

  bool is_reserved_for(const Claim& wanted) const {
    return claim == wanted.name && (claim_uid.empty() || claim_uid == wanted.uid);
  }
  // Whether it could be bound to the claim, wherever it lies.
  bool suits(const Claim& wanted) const;
  bool operator==(const Volume&) const = default;
};

struct StorageClass {
  Name name;
  Symbol provisioner;
  bool waits_for_consumer = false;
  bool is_default = false;
  std::optional<Timestamp> created;
  // Empty for anywhere.
  NodeSelector allowed_topologies;

  bool provisions() const {
    return !provisioner.empty() && provisioner != "kubernetes.io/no-provisioner";
  }
  bool operator==(const StorageClass&) const = default;
};

struct CsiNode {
  Name name;
  // For each driver that has one, the most volumes that it can attach to the node.
  std::vector<std::pair<Symbol, std::int64_t>> limits;
  // The in-tree plugins whose volumes its kubelet hands to CSI drivers.
  std::vector<Symbol> migrated_plugins;
  // All that run on the node.
  std::vector<Symbol> drivers;
  // Each driver with each label by which it tells how far its volumes reach.
  std::vector<std::pair<Symbol, Symbol>> topology_keys;

  bool has_migrated(std::string_view plugin) const;
  bool operator==(const CsiNode&) const = default;
};

struct CsiDriver {
  Name name;
  bool reports_capacity = false;
  bool attaches = true;
  // It asks that its pods keep off the nodes where it does not run.
  bool is_required = false;

  bool operator==(const CsiDriver&) const = default;
};

struct StorageCapacity {
  Name name;
  Symbol storage_class;
  // If unset, no node can use it.
  std::optional<Selector> nodes;
  // The largest volume that can be made there, if that is known.
  std::optional<Quantity> largest;
  Quantity free;

  bool operator==(const StorageCapacity&) const = default;
};

struct VolumeAttachment {
  Name name;
  Symbol node;
  Symbol driver;
  Symbol volume;

  bool operator==(const VolumeAttachment&) const = default;
};

// Which nodes can reach a bound volume, as judged for a node with this CSINode, or with none.
const std::optional<NodeSelector>& affinity_of(const Volume& volume, const CsiNode* node);

}  // namespace berth::kube
