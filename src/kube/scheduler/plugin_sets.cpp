// Which plugins run at each extension point, in what order, and with what weight.

#include <fmt/core.h>

#include <algorithm>

#include "kube/scheduler/config_fields.h"

namespace berth::kube {
namespace {

using enum Plugin;
using Weighted = ProfileSettings::Weighted;

// So that no total comes near the end of a Score.
constexpr std::int64_t kMostWeight = 1'000'000;

struct ExtensionPoint {
  std::string_view name;
  std::vector<Plugin> served_by;
};

const std::vector<ExtensionPoint>& extension_points() {
  static const std::vector<ExtensionPoint> points{
      {"preEnqueue", {kSchedulingGates, kDynamicResources, kDefaultPreemption}},
      {"queueSort", {kPrioritySort}},
      {"preFilter",
       {kNodeAffinity, kNodePorts, kNodeResourcesFit, kVolumeRestrictions, kNodeVolumeLimits,
        kVolumeBinding, kVolumeZone, kPodTopologySpread, kInterPodAffinity, kDynamicResources}},
      {"filter",
       {kNodeUnschedulable, kNodeName, kTaintToleration, kNodeAffinity, kNodePorts,
        kNodeResourcesFit, kVolumeRestrictions, kNodeVolumeLimits, kVolumeBinding, kVolumeZone,
        kPodTopologySpread, kInterPodAffinity, kDynamicResources}},
      {"postFilter", {kDynamicResources, kDefaultPreemption}},
      {"preScore",
       {kTaintToleration, kNodeAffinity, kNodeResourcesFit, kVolumeBinding, kPodTopologySpread,
        kInterPodAffinity, kNodeResourcesBalancedAllocation}},
      {"score",
       {kTaintToleration, kNodeAffinity, kNodeResourcesFit, kVolumeBinding, kPodTopologySpread,
        kInterPodAffinity, kNodeResourcesBalancedAllocation, kImageLocality, kNodePreferAvoidPods}},
      {"reserve", {kVolumeBinding, kDynamicResources}},
      {"permit", {}},
      {"preBind", {kVolumeBinding, kDynamicResources}},
      {"bind", {kDefaultBinder}},
      {"postBind", {}},
  };
  return points;
}

bool has(const std::vector<Weighted>& list, Plugin plugin) {
  return std::ranges::count(list, plugin, &Weighted::plugin) != 0;
}

struct PluginSet {
  explicit PluginSet(Value set) {
    expect_fields(set, {"enabled", "disabled"});
    for (const Value entry : set["enabled"].items()) {
      expect_fields(entry, {"name", "weight"});
      const Plugin plugin = decode_plugin(entry.require("name"));
      if (has(enabled, plugin)) entry.fail(fmt::format("{} is enabled twice", to_string(plugin)));
      // An entry without a weight has 1, whatever the plugin's default.
      const std::int64_t weight = decode_between(entry["weight"], 0, kMostWeight, 0);
      enabled.push_back({plugin, static_cast<Score>(std::max<std::int64_t>(weight, 1))});
    }
    for (const Value entry : set["disabled"].items()) {
      expect_fields(entry, {"name", "weight"});
      if (entry.require("name").string() == "*") {
        disables_all = true;
      } else {
        disabled.push_back({decode_plugin(entry["name"]), 0});
      }
    }
  }

  bool disables(Plugin plugin) const { return disables_all || has(disabled, plugin); }

  std::vector<Weighted> enabled;
  std::vector<Weighted> disabled;
  bool disables_all = false;
};

// A default plugin that is enabled again keeps its place.
std::vector<Weighted> merge_multi_point(const PluginSet& set) {
  std::vector<Weighted> merged;
  for (std::size_t i = 0; i <= static_cast<std::size_t>(kDefaultBinder); ++i) {
    const auto plugin = static_cast<Plugin>(i);
    if (set.disables(plugin)) continue;
    const bool doubled =
        plugin == kNodeAffinity || plugin == kPodTopologySpread || plugin == kInterPodAffinity;
    merged.push_back({plugin, plugin == kTaintToleration ? 3 : doubled ? 2 : 1});
  }
  for (const Weighted& entry : set.enabled) {
    const auto place = std::ranges::find(merged, entry.plugin, &Weighted::plugin);
    place != merged.end() ? void(*place = entry) : merged.push_back(entry);
  }
  return merged;
}

// Entries that restate one of multiPoint come first, then the rest of multiPoint, then the others.
std::vector<Weighted> merge_point(const ExtensionPoint& point, Value stated,
                                  std::vector<Weighted> inherited) {
  const PluginSet set(stated);
  const auto serves = [&](Plugin plugin) {
    return std::ranges::count(point.served_by, plugin) != 0;
  };
  std::erase_if(inherited, [&](const Weighted& each) {
    return !serves(each.plugin) || set.disables(each.plugin);
  });
  std::vector<Weighted> merged;
  for (const Weighted& entry : set.enabled) {
    if (!serves(entry.plugin)) {
      stated.fail(fmt::format("{} does not extend {}", to_string(entry.plugin), point.name));
    }
    if (has(inherited, entry.plugin)) merged.push_back(entry);
  }
  for (const std::vector<Weighted>* rest : {&std::as_const(inherited), &set.enabled}) {
    for (const Weighted& entry : *rest) {
      if (!has(merged, entry.plugin)) merged.push_back(entry);
    }
  }
  return merged;
}

std::vector<Plugin> without_weights(const std::vector<Weighted>& list) {
  std::vector<Plugin> plugins(list.size());
  std::ranges::transform(list, plugins.begin(), &Weighted::plugin);
  return plugins;
}

}  // namespace

Plugin decode_plugin(Value name) {
  const auto* const found = std::ranges::find(kPluginNames, name.string());
  if (found == kPluginNames.end()) name.fail(fmt::format("unknown plugin \"{}\"", name.string()));
  return static_cast<Plugin>(found - kPluginNames.begin());
}

void decode_plugin_sets(Value plugins, ProfileSettings& settings) {
  for (const auto& [key, value] : plugins.members()) {
    if (key != "multiPoint" &&
        std::ranges::count(extension_points(), key, &ExtensionPoint::name) == 0) {
      value.fail("unknown extension point");
    }
  }
  const std::vector<Weighted> multi_point = merge_multi_point(PluginSet(plugins["multiPoint"]));
  for (const ExtensionPoint& point : extension_points()) {
    const std::vector<Weighted> merged = merge_point(point, plugins[point.name], multi_point);
    if (point.name == "preEnqueue") settings.honours_gates = has(merged, kSchedulingGates);
    if (point.name == "preFilter") settings.prefilters = without_weights(merged);
    if (point.name == "filter") settings.filters = without_weights(merged);
    if (point.name == "postFilter") settings.postfilters = without_weights(merged);
    if (point.name == "score") settings.scorers = merged;
  }
}

}  // namespace berth::kube
