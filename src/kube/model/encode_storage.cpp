#include "base/text.h"
#include "kube/model/encoding.h"

namespace berth::kube {
namespace {

// What a claim asks for and a volume offers in the same words.
template <typename ClaimOrVolume>
void write_volume_traits(Writer& writer, const ClaimOrVolume& each) {
  constexpr auto kModes = std::to_array<std::string_view>(
      {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"});
  writer.key("accessModes").begin_array();
  for (std::size_t bit = 0; bit < kModes.size(); ++bit) {
    if ((each.access_modes & (1U << bit)) != 0) writer.value(kModes[bit]);
  }
  writer.end_array();
  if (each.block) writer.field("volumeMode", "Block");
  write_text(writer, "volumeAttributesClassName", each.attributes_class);
}

void write_size(Writer& writer, std::string_view key, const Quantity& size) {
  writer.key(key).object([&] { writer.field("storage", size.str()); });
}

}  // namespace

void write_claim_spec(Writer& writer, const ClaimSpec& spec, const Symbol& volume) {
  writer.key("spec").object([&] {
    if (spec.storage_class) writer.field("storageClassName", spec.storage_class->str());
    write_volume_traits(writer, spec);
    writer.key("resources").object([&] { write_size(writer, "requests", spec.size); });
    if (!spec.selector.empty()) write_selector(writer, "selector", spec.selector);
    write_text(writer, "volumeName", volume);
  });
}

void encode(Writer& writer, const Claim& claim) {
  const bool is_stored = claim.bound || !claim.is_new;
  writer.key("metadata").object([&] {
    if (is_stored) {
      write_identity(writer, claim.name, claim.uid.str());
    } else {
      write_name(writer, claim.name);
    }
    write_controller(writer, *claim.controller);
    write_deletion(writer, claim.deleting);
    writer.key("annotations").object([&] {
      if (claim.bound) writer.field("pv.kubernetes.io/bind-completed", "yes");
      write_text(writer, "volume.kubernetes.io/selected-node", claim.selected_node);
    });
  });
  write_claim_spec(writer, claim.spec, claim.volume);
  if (!is_stored) return;
  const std::string_view phase = claim.bound ? "Bound" : "Pending";
  writer.key("status").object([&] { writer.field("phase", claim.lost ? "Lost" : phase); });
}

void encode_claim_reference(Writer& writer, const Volume& volume) {
  if (volume.claim.name.empty()) return;
  writer.key("claimRef").object([&] {
    write_name(writer, volume.claim);
    write_text(writer, "uid", volume.claim_uid);
  });
}

void encode_phase(Writer& writer, const Volume& volume) {
  writer.field("phase", volume.available ? "Available" : "Bound");
}

// Only of one that berth has provisioned, so none is of an in-tree plugin.
void encode(Writer& writer, const Volume& volume) {
  writer.key("metadata").object([&] { write_identity(writer, volume.name); });
  writer.key("spec").object([&] {
    write_text(writer, "storageClassName", volume.storage_class);
    write_volume_traits(writer, volume);
    write_size(writer, "capacity", volume.size);
    encode_claim_reference(writer, volume);
    if (volume.node_affinity) {
      writer.key("nodeAffinity").object([&] {
        write_node_selector(writer, "required", *volume.node_affinity);
      });
    }
    writer.key("csi").object([&] {
      writer.field("driver", volume.driver.str()).field("volumeHandle", volume.handle.str());
    });
  });
  writer.key("status").object([&] { encode_phase(writer, volume); });
}

// Only of one that berth has supposed, which binds at once and anywhere.
void encode(Writer& writer, const StorageClass& storage_class) {
  writer.key("metadata").object([&] {
    write_identity(writer, storage_class.name);
    if (!storage_class.is_default) return;
    writer.key("annotations").object([&] {
      writer.field("storageclass.kubernetes.io/is-default-class", "true");
    });
  });
  writer.field("provisioner", storage_class.provisioner.str());
}

void encode(Writer& writer, const CsiNode& node) {
  writer.key("metadata").object([&] {
    write_identity(writer, node.name);
    std::vector<std::string> plugins;
    plugins.reserve(node.migrated_plugins.size());
    for (const Symbol& plugin : node.migrated_plugins) plugins.push_back(plugin.str());
    writer.key("annotations").object([&] {
      writer.field("storage.alpha.kubernetes.io/migrated-plugins", join(plugins, ","));
    });
  });
  writer.key("spec").object([&] {
    write_objects(writer, "drivers", node.drivers, [&](const Symbol& driver) {
      writer.field("name", driver.str());
      std::vector<Symbol> keys;
      for (const auto& [owner, key] : node.topology_keys) {
        if (owner == driver) keys.push_back(key);
      }
      write_texts(writer, "topologyKeys", keys);
      for (const auto& [limited, count] : node.limits) {
        if (limited != driver) continue;
        writer.key("allocatable").begin_object().field("count", count).end_object();
      }
    });
  });
}

}  // namespace berth::kube
