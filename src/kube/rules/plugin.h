#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace berth::kube {

// kube-scheduler's plugins, in the order of its default profile.
enum class Plugin : std::uint8_t {
  kSchedulingGates,
  kPrioritySort,
  kNodeUnschedulable,
  kNodeName,
  kTaintToleration,
  kNodeAffinity,
  kNodePorts,
  kNodeResourcesFit,
  kVolumeRestrictions,
  kNodeVolumeLimits,
  kVolumeBinding,
  kVolumeZone,
  kPodTopologySpread,
  kInterPodAffinity,
  kDynamicResources,
  kDefaultPreemption,
  kNodeResourcesBalancedAllocation,
  kImageLocality,
  kDefaultBinder,
  // No longer upstream, and in no profile unless asked for.
  kNodePreferAvoidPods,
};

inline constexpr auto kPluginNames = std::to_array<std::string_view>({
    "SchedulingGates",
    "PrioritySort",
    "NodeUnschedulable",
    "NodeName",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
    "DynamicResources",
    "DefaultPreemption",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
    "DefaultBinder",
    "NodePreferAvoidPods",
});

constexpr std::string_view to_string(Plugin plugin) {
  return kPluginNames[static_cast<std::size_t>(plugin)];
}

}  // namespace berth::kube
