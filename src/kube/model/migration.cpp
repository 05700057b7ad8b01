#include "kube/model/migration.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::kube {
namespace {

struct InTreePlugin {
  std::string_view name;
  // The key of its volumes in a spec, and there of the disk's name.
  std::string_view type;
  std::string_view disk_field;
  std::string_view driver;
  // The label by which the driver, once it runs on a node, tells the node's zone. May be empty.
  std::string_view zone_label;
};

constexpr std::array<InTreePlugin, 5> kInTreePlugins{{
    {"kubernetes.io/aws-ebs", "awsElasticBlockStore", "volumeID", "ebs.csi.aws.com",
     "topology.ebs.csi.aws.com/zone"},
    {"kubernetes.io/azure-disk", "azureDisk", "diskURI", "disk.csi.azure.com", ""},
    {"kubernetes.io/cinder", "cinder", "volumeID", "cinder.csi.openstack.org",
     "topology.cinder.csi.openstack.org/zone"},
    {"kubernetes.io/gce-pd", "gcePersistentDisk", "pdName", "pd.csi.storage.gke.io",
     "topology.gke.io/zone"},
    {kPortworxPlugin, "portworxVolume", "volumeID", kPortworxDriver, ""},
}};

// Two volumes are one attachment if their handles are the same.
Symbol handle_of(const InTreePlugin& plugin, Value source, const Labels& labels) {
  std::string_view disk = source[plugin.disk_field].string();
  if (plugin.type == "awsElasticBlockStore") {
    // It may be written aws://ZONE/ID.
    while (disk.ends_with('/')) disk.remove_suffix(1);
    return Symbol(disk.substr(disk.rfind('/') + 1));
  }
  if (plugin.type != "gcePersistentDisk") return Symbol(disk);

  const Symbol* label = labels.find(kBetaZoneLabel);
  if (label == nullptr || label->empty()) label = labels.find(kZoneLabel);
  if (label == nullptr || label->empty()) {
    return Symbol(fmt::format("projects/UNSPECIFIED/zones/UNSPECIFIED/disks/{}", disk));
  }
  const std::vector<std::string_view> zones = split(label->str(), "__");
  const std::string_view region = zones[0].substr(0, zones[0].rfind('-'));
  return Symbol(zones.size() == 1
                    ? fmt::format("projects/UNSPECIFIED/zones/{}/disks/{}", zones[0], disk)
                    : fmt::format("projects/UNSPECIFIED/regions/{}/disks/{}", region, disk));
}

template <typename Visit>
void for_each_requirement_on(const Symbol& key, std::optional<NodeSelector>& affinity,
                             Visit visit) {
  if (!affinity) return;
  for (NodeTerm& term : *affinity) {
    for (Requirement& requirement : term.labels.requirements) {
      if (requirement.key == key) visit(requirement);
    }
  }
}

void require_zones(const Symbol& key, const Symbol& list, std::optional<NodeSelector>& affinity) {
  Requirement zones{key, Operator::kIn};
  for (const std::string_view zone : split(list.str(), "__")) {
    if (!trim(zone).empty()) zones.values.emplace_back(trim(zone));
  }
  if (!affinity || affinity->empty()) affinity = NodeSelector(1);
  for (NodeTerm& term : *affinity) term.labels.require(zones);
}

// As translateTopologyFromInTreeToCSI: the volume's zones are asked of the driver's own label.
std::optional<NodeSelector> translated_affinity(const Volume& volume, const Symbol& driver_label) {
  std::optional<NodeSelector> affinity = volume.node_affinity;
  const auto is_required = [&](const Symbol& key) {
    bool found = false;
    for_each_requirement_on(key, affinity, [&](const Requirement&) { found = true; });
    return found;
  };
  // The affinity decides which of the two labels is meant, and else the volume's own labels.
  const bool is_labelled_beta =
      volume.labels.find(kZoneLabel) == nullptr && volume.labels.find(kBetaZoneLabel) != nullptr;
  const bool is_beta =
      !is_required(kZoneLabel) && (is_required(kBetaZoneLabel) || is_labelled_beta);
  const Symbol& zone_label = is_beta ? kBetaZoneLabel : kZoneLabel;
  const auto rename = [&](const Symbol& from, const Symbol& to) {
    for_each_requirement_on(from, affinity, [&](Requirement& each) { each.key = to; });
  };

  bool lists_zones = false;
  for_each_requirement_on(zone_label, affinity,
                          [&](const Requirement& each) { lists_zones |= !each.values.empty(); });
  if (lists_zones) {
    rename(zone_label, driver_label);
  } else if (const Symbol* list = volume.labels.find(zone_label)) {
    require_zones(driver_label, *list, affinity);
  }
  if (is_beta) rename(kBetaRegionLabel, kRegionLabel);
  return affinity;
}

}  // namespace

Symbol csi_driver_for(const Symbol& provisioner) {
  const auto* const plugin =
      std::ranges::find(kInTreePlugins, provisioner.str(), &InTreePlugin::name);
  return plugin != kInTreePlugins.end() ? Symbol(plugin->driver) : provisioner;
}

std::optional<Mount> migrated_mount(std::string_view type, Value source) {
  const auto* const plugin = std::ranges::find(kInTreePlugins, type, &InTreePlugin::type);
  if (plugin == kInTreePlugins.end()) return std::nullopt;
  return Mount{.kind = Mount::Kind::kAttached,
               .name = handle_of(*plugin, source, {}),
               .driver = Symbol(plugin->driver)};
}

void migrate(Value spec, Volume& volume) {
  for (const InTreePlugin& plugin : kInTreePlugins) {
    const Value source = spec[plugin.type];
    if (!source) continue;
    volume.in_tree_plugin = Symbol(plugin.name);
    volume.driver = Symbol(plugin.driver);
    volume.handle = handle_of(plugin, source, volume.labels);
    volume.migrated_affinity = plugin.zone_label.empty()
                                   ? volume.node_affinity
                                   : translated_affinity(volume, Symbol(plugin.zone_label));
  }
}

}  // namespace berth::kube
