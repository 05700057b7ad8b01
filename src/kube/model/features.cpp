#include "kube/model/features.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace berth::kube {
namespace {

// A setting of a gate that would change decisions in a way that berth does not follow.
struct LackingGate {
  std::string_view name;
  bool value;
  // The last release in which that is so. It never starts later than the oldest, so that an upgrade
  // cannot make a running scheduler's flags wrong.
  int last = Version::kNewest;
};

constexpr auto kLackingGates = std::to_array<LackingGate>({
    {"AllAlpha", true},
    {"AllBeta", true},
    {"AllBeta", false},
    {"CSIMigrationPortworx", false},
    {"DRAListTypeAttributes", true},
    {"DRANodeAllocatableResources", true},
    {"DRAWorkloadResourceClaims", true},
    {"InPlacePodVerticalScalingSchedulerPreemption", true},
    {"MatchLabelKeysInPodAffinity", false},
    {"MatchLabelKeysInPodTopologySpread", false},
    {"NodeInclusionPolicyInPodTopologySpread", false},
    {"PodLevelResources", true, 33},
    {"SidecarContainers", false},
    {"VolumeCapacityPriority", true},
});

std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

// A gate's setting, or else `otherwise`. berth accepts any gate that it does not know, so it must
// refuse a known one in the wrong case, which would otherwise have no effect.
bool setting_of(const FeatureChoice& choice, std::string_view gate, bool otherwise) {
  for (const auto& [name, value] : choice.gates) {
    if (name == gate) return value;
    if (absl::EqualsIgnoreCase(name, std::string(gate))) {
      throw InputError(
          fmt::format("--feature-gates: there is no gate {} (did you mean {}?)", name, gate));
    }
  }
  return otherwise;
}

void refuse_lacking_gates(const FeatureChoice& choice, const Version& version) {
  for (const auto& [name, value, last] : kLackingGates) {
    if (version.minor > last || setting_of(choice, name, !value) != value) continue;
    throw InputError(fmt::format(
        "--feature-gates: {}={} changes where pods go in Kubernetes {}, in a way that berth does "
        "not follow{}",
        name, value, version.str(), name.starts_with("All") ? ". Name each gate instead" : ""));
  }
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text, Source source) {
  constexpr std::int64_t kMost = 9999;
  text = without_prefix(trim(text), "v");
  const std::vector<std::string_view> parts = split(text.substr(0, text.find_first_of("-+")), ".");
  if (parts.size() < 2 || parts.size() > 3 || parts[0] != "1") return std::nullopt;
  Version version{source};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::optional<std::int64_t> number = parse_integer(parts[i]);
    if (!number || *number > kMost) return std::nullopt;
    (i == 1 ? version.minor : version.patch) = static_cast<int>(*number);
  }
  return version;
}

std::string Version::str() const { return fmt::format("1.{}", minor); }

FeatureChoice FeatureChoice::parse(std::string_view version,
                                   std::span<const std::string> gate_lists) {
  FeatureChoice choice{Version::parse(version, Version::Source::kFlag)};
  if (!choice.version && !version.empty()) {
    throw InputError(
        fmt::format("--kubernetes-version: \"{}\" is not a release like 1.34", version));
  }
  for (const std::string& list : gate_lists) {
    for (const std::string_view entry : split(list, ",")) {
      if (trim(entry).empty()) continue;
      const std::size_t equals = entry.find('=');
      const std::string_view name = without_prefix(trim(entry.substr(0, equals)), "kube:");
      bool value = false;
      if (name.empty() || equals == std::string_view::npos ||
          !absl::SimpleAtob(std::string(trim(entry.substr(equals + 1))), &value)) {
        throw InputError(fmt::format("--feature-gates: \"{}\" is not like Name=true", trim(entry)));
      }
      choice.gates[std::string(name)] = value;
    }
  }
  return choice;
}

Features::Features(const FeatureChoice& choice, const Version& found)
    : stated(choice.version.value_or(found)), followed(stated) {
  if (stated.minor < Version::kOldest || stated.minor > Version::kNewest) {
    followed = {stated.source, std::clamp(stated.minor, Version::kOldest, Version::kNewest)};
  }
  refuse_lacking_gates(choice, followed);
  const auto from = [&](int minor) { return followed.minor >= minor; };
  const auto only = [&](int minor) { return followed.minor == minor; };
  const auto gate = [&](std::string_view name, bool otherwise) {
    return setting_of(choice, name, otherwise);
  };

  pod_level_resources = gate("PodLevelResources", from(34));
  stored_pod_level_resources = gate("PodLevelResources", true);
  resizes = gate("InPlacePodVerticalScaling", from(33));
  // Only a later release than the default reports on a pod as a whole, so such a report is
  // believed.
  const bool is_guess = followed == Version();
  resize_counting = {
      .counts_allocated = !only(32),
      .counts_actuated = from(32),
      .counts_sidecars = from(33),
      .counts_pod_level = gate("InPlacePodLevelResourcesVerticalScaling", from(36) || is_guess),
      .reads_condition = from(33),
      .compares_sums = from(37)};
  sidecar_ports = from(34);
  numeric_tolerations = gate("TaintTolerationComparisonOperators", false);

  knows_numeric_tolerations = from(35);
  late_pod_level_defaults = gate("PodLevelResourcesFixDefaulting", from(37));
  topology_labels = gate("PodTopologyLabelsAdmission", from(35));

  declared_features = gate("NodeDeclaredFeatures", from(36));
  declares_host_network_users = !only(35);
  counts_volume_attachments = from(32);
  portworx_is_always_migrated = from(36);
  requires_drivers = gate("VolumeLimitScaling", from(37));
  requires_every_driver = requires_drivers && only(35);
  loose_namespace_selectors = from(34);
  skips_small_nodes = from(34);

  dynamic_resources = gate("DynamicResourceAllocation", from(34));
  device_alternatives = gate("DRAPrioritizedList", from(34));
  // It has had a gate of its own since 1.32.
  admin_access = gate("DRAAdminAccess", from(34) || only(31));
  guards_admin_access = admin_access && from(33);
  partitionable_devices = gate("DRAPartitionableDevices", from(36));
  shareable_devices = gate("DRAConsumableCapacity", from(36));
  device_taints = gate("DRADeviceTaints", from(36));
  device_taint_rules = device_taints && gate("DRADeviceTaintRules", !from(35) || from(37));
  binding_conditions = gate("DRADeviceBindingConditions", from(36)) &&
                       gate("DRAResourceClaimDeviceStatus", from(33));
  extended_resources_from_devices = dynamic_resources && gate("DRAExtendedResource", from(36));
  devices_replace_exhausted = from(35);
  init_containers_reuse_devices = from(35);
  skips_unsound_pools = from(35);
  leaks_device_counters = !from(35) && !choice.is_in_charge;
  scores_device_alternatives = from(35);
  records_device_tolerations = from(35);
  hints_at_optional_attributes = from(37);

  scores_sidecars = from(32);
  balances_empty_requests = !from(33);
  scores_change_of_balance = from(36);
  scores_image_volumes = from(36);
  image_volumes_raise_ceiling = from(37);
  scores_storage_capacity = gate("StorageCapacityScoring", from(37));

  // A kubelet's patch release says nothing of the scheduler's.
  const bool is_early_patch = followed.patch < 2 && followed.source != Version::Source::kKubelet;
  names_taints = !from(34) || (only(34) && is_early_patch);
  names_missing_features = only(35);
  counts_unlisted_nodes = from(32);
  says_volume_affinity_conflict = !from(33);
  says_node_has_pod_using_claim = !from(34);
  says_no_claims_to_deallocate = !from(37);
  announces_preemption = from(37);

  lacks_foreign_groups = choice.is_in_charge;
  has_native_groups = from(35);
  nominates_ahead_of_binding = gate("NominatedNodeNameForExpectation", from(35));
}

std::string Features::describe() const {
  constexpr auto kSources = std::to_array<std::string_view>(
      {"as the input shows no release", "the release of the newest kubelet",
       "the release that the input records", "the release of the server", "as asked"});
  return fmt::format("Kubernetes {}, {}", followed.str(),
                     stated == followed ? kSources[static_cast<std::size_t>(stated.source)]
                                        : "the nearest to " + stated.str());
}

std::string Features::caveat() const {
  if (stated == followed) return "";
  return fmt::format(
      "berth knows Kubernetes 1.{} to 1.{}. It follows {}, and the rules of {} may differ",
      Version::kOldest, Version::kNewest, followed.str(), stated.str());
}

}  // namespace berth::kube
