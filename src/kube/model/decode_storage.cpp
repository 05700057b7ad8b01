#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/model/decoding.h"
#include "kube/model/migration.h"

namespace berth::kube {
namespace {

constexpr std::string_view kBetaClass = "volume.beta.kubernetes.io/storage-class";

std::uint8_t decode_access_modes(Value list) {
  unsigned modes = 0;
  for (const Value mode : list.items()) {
    modes |= 1U << decode_choice(
                 mode, {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"});
  }
  return static_cast<std::uint8_t>(modes);
}

bool decode_block(Value mode) { return decode_choice(mode, {"Block", "Filesystem", ""}) == 0; }

}  // namespace

ClaimSpec decode_claim_spec(Value claim) {
  const Value spec = claim["spec"];
  const Value beta_class = claim["metadata"]["annotations"][kBetaClass];
  const Value storage_class = beta_class ? beta_class : spec["storageClassName"];
  return {
      .storage_class = storage_class ? std::optional(symbol(storage_class)) : std::nullopt,
      .attributes_class = symbol(spec["volumeAttributesClassName"]),
      .size = decode_quantity(spec["resources"]["requests"]["storage"]),
      .access_modes = decode_access_modes(spec["accessModes"]),
      .block = decode_block(spec["volumeMode"]),
      .selector = decode_selector(spec["selector"]).value_or(Selector()),
  };
}

void decode_volumes(Value volumes, PodSpec& spec, std::span<const Symbol> replaced) {
  std::vector<Mount> mounts;
  std::vector<Symbol> images;
  spec.has_empty_dir = false;
  const auto add_disk = [&](const std::string& name, bool read_only) {
    mounts.push_back({Mount::Kind::kDisk, Symbol(name), read_only});
  };
  for (const Value volume : volumes.items()) {
    if (!replaced.empty() && std::ranges::count(replaced, symbol(volume["name"])) != 0) continue;
    spec.has_empty_dir |= volume.has("emptyDir");
    for (const auto& [type, source] : volume.members()) {
      if (!source) continue;
      if (std::optional<Mount> attached = migrated_mount(type, source)) mounts.push_back(*attached);
      if (type == "persistentVolumeClaim") {
        mounts.push_back({Mount::Kind::kClaim, symbol(source.require("claimName"))});
      } else if (type == "image") {
        images.push_back(decode_image(source["reference"]));
      } else if (type == "ephemeral") {
        mounts.push_back({Mount::Kind::kEphemeral, symbol(volume["name"]), false,
                          intern(decode_claim_spec(source["volumeClaimTemplate"]))});
      } else if (type == "iscsi" || type == "gcePersistentDisk") {
        add_disk(fmt::format("{} {}", type, source[type == "iscsi" ? "iqn" : "pdName"].string()),
                 source["readOnly"].boolean());
      } else if (type == "awsElasticBlockStore") {
        add_disk(fmt::format("{} {}", type, source["volumeID"].string()), false);
      } else if (type == "rbd") {
        // Two of these are the same image if they share a monitor.
        const std::string_view pool = source["pool"] ? source["pool"].string() : "rbd";
        for (const Value monitor : source["monitors"].items()) {
          add_disk(fmt::format("rbd {}/{}/{}", monitor.string(), pool, source["image"].string()),
                   source["readOnly"].boolean());
        }
      }
    }
  }
  spec.mounts = intern(std::move(mounts));
  spec.image_volumes = intern(std::move(images));
}

Decoded decode_claim(Value object, Decoding& context) {
  const Value metadata = object["metadata"];
  const Value annotations = metadata["annotations"];
  const std::string_view phase = object["status"]["phase"].string();
  Claim claim{.name = context.name(object, true),
              .uid = symbol(metadata["uid"]),
              .spec = decode_claim_spec(object),
              .volume = symbol(object["spec"]["volumeName"]),
              .lost = phase == "Lost",
              .deleting = static_cast<bool>(metadata["deletionTimestamp"]),
              .is_new = phase.empty() && !context.is_stored,
              .selected_node = symbol(annotations["volume.kubernetes.io/selected-node"]),
              .controller = decode_controller(metadata)};
  // Whoever writes a claim by hand names its volume, and leaves the annotation out.
  claim.bound = !claim.volume.empty() && (annotations.has("pv.kubernetes.io/bind-completed") ||
                                          (!context.is_stored && phase != "Pending"));
  return claim;
}

Decoded decode_volume(Value object, Decoding& context) {
  const Value metadata = object["metadata"];
  const Value spec = object["spec"];
  const Value beta_class = metadata["annotations"][kBetaClass];
  const std::string_view phase = object["status"]["phase"].string();
  Volume volume{
      .name = context.name(object, false),
      .labels = decode_labels(metadata["labels"]),
      .storage_class = symbol(beta_class ? beta_class : spec["storageClassName"]),
      .attributes_class = symbol(spec["volumeAttributesClassName"]),
      .size = decode_quantity(spec["capacity"]["storage"]),
      .access_modes = decode_access_modes(spec["accessModes"]),
      .block = decode_block(spec["volumeMode"]),
      .available = phase.empty() || phase == "Available",
      .deleting = static_cast<bool>(metadata["deletionTimestamp"]),
      .claim = {symbol(spec["claimRef"]["namespace"]), symbol(spec["claimRef"]["name"])},
      .claim_uid = symbol(spec["claimRef"]["uid"]),
      .node_affinity = decode_node_selector(spec["nodeAffinity"]["required"]),
      .driver = symbol(spec["csi"]["driver"]),
      .handle = symbol(spec["csi"]["volumeHandle"]),
  };
  migrate(spec, volume);
  return volume;
}

Decoded decode_storage_class(Value object, Decoding& context) {
  const Value annotations = object["metadata"]["annotations"];
  StorageClass storage_class{
      .name = context.name(object, false),
      .provisioner = symbol(object["provisioner"]),
      .waits_for_consumer = decode_choice(object["volumeBindingMode"],
                                          {"WaitForFirstConsumer", "Immediate", ""}) == 0,
      .is_default =
          annotations["storageclass.kubernetes.io/is-default-class"].string() == "true" ||
          annotations["storageclass.beta.kubernetes.io/is-default-class"].string() == "true",
      .created = context.time(object["metadata"]["creationTimestamp"]),
  };
  for (const Value topology : object["allowedTopologies"].items()) {
    NodeTerm& term = storage_class.allowed_topologies.emplace_back();
    for (const Value each : topology["matchLabelExpressions"].items()) {
      term.labels.require({symbol(each["key"]), Operator::kIn, decode_symbols(each["values"])});
    }
  }
  return storage_class;
}

Decoded decode_csi_node(Value object, Decoding& context) {
  CsiNode node{context.name(object, false)};
  for (const Value driver : object["spec"]["drivers"].items()) {
    node.drivers.push_back(symbol(driver["name"]));
    for (const Value key : driver["topologyKeys"].items()) {
      node.topology_keys.emplace_back(node.drivers.back(), symbol(key));
    }
    if (const Value count = driver["allocatable"]["count"]) {
      node.limits.emplace_back(symbol(driver["name"]), count.integer());
    }
  }
  const Value plugins =
      object["metadata"]["annotations"]["storage.alpha.kubernetes.io/migrated-plugins"];
  for (const std::string_view plugin : split(plugins.string(), ",")) {
    if (!plugin.empty()) node.migrated_plugins.emplace_back(plugin);
  }
  return node;
}

Decoded decode_csi_driver(Value object, Decoding& context) {
  return CsiDriver{context.name(object, false), object["spec"]["storageCapacity"].boolean(),
                   object["spec"]["attachRequired"].boolean(true),
                   object["spec"]["preventPodSchedulingIfMissing"].boolean()};
}

Decoded decode_storage_capacity(Value object, Decoding& context) {
  const Value size = object[object["maximumVolumeSize"] ? "maximumVolumeSize" : "capacity"];
  return StorageCapacity{context.name(object, true), symbol(object["storageClassName"]),
                         decode_selector(object["nodeTopology"]),
                         size ? std::optional(decode_signed_quantity(size)) : std::nullopt,
                         decode_signed_quantity(object["capacity"])};
}

Decoded decode_volume_attachment(Value object, Decoding& context) {
  const Value spec = object["spec"];
  return VolumeAttachment{context.name(object, false), symbol(spec["nodeName"]),
                          symbol(spec["attacher"]), symbol(spec["source"]["persistentVolumeName"])};
}

}  // namespace berth::kube
