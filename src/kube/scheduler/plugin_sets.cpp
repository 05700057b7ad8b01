#include "kube/scheduler/plugin_sets.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spelling.h"
#include "kube/rules/registry.h"

namespace berth::kube {
namespace {

// So that no total comes near the end of a Score.
constexpr std::int64_t kMostWeight = 1'000'000;

struct ExtensionPoint {
  std::string_view name;
  Points bit;
};

constexpr auto kExtensionPoints = std::to_array<ExtensionPoint>({
    {"preEnqueue", kPreEnqueue},
    {"queueSort", kQueueSort},
    {"preFilter", kPreFilter},
    {"filter", kFilter},
    {"postFilter", kPostFilter},
    {"preScore", kPreScore},
    {"score", kScore},
    {"reserve", kReserve},
    {"permit", kPermit},
    {"preBind", kPreBind},
    {"bind", kBind},
    {"postBind", kPostBind},
    {"placementGenerate", kForGroups},
    {"placementScore", kForGroups},
    {"podGroupPostFilter", kForGroups},
});

bool has(const std::vector<WeightedRule>& list, std::size_t position) {
  return std::ranges::count(list, position, &WeightedRule::position) != 0;
}

// kube-scheduler lets a configuration disable a plugin that it does not have, such as one that an
// earlier release had. A slip in a name is still refused, as it would leave the plugin on.
bool is_meant_for_a_rule(std::string_view name) {
  std::vector<std::string_view> names;
  std::ranges::transform(registry(), std::back_inserter(names), &RuleInfo::name);
  return std::ranges::count(names, name) != 0 || nearest_word(name, names);
}

struct PluginSet {
  explicit PluginSet(Value set) {
    expect_fields(set, {"enabled", "disabled"});
    for (const Value entry : set["enabled"].items()) {
      expect_fields(entry, {"name", "weight"});
      const std::size_t position = decode_rule_name(entry.require("name"));
      if (has(enabled, position)) {
        entry.fail(fmt::format("{} is enabled twice", registry()[position]->name));
      }
      // An entry without a weight has 1, whatever the plugin's default.
      const std::int64_t weight = decode_between(entry["weight"], 0, kMostWeight, 0);
      enabled.push_back({position, static_cast<Score>(std::max<std::int64_t>(weight, 1))});
    }
    for (const Value entry : set["disabled"].items()) {
      expect_fields(entry, {"name", "weight"});
      if (entry.require("name").string() == "*") {
        disables_all = true;
      } else if (is_meant_for_a_rule(entry["name"].string())) {
        disabled.push_back({decode_rule_name(entry["name"]), 0});
      }
    }
  }

  bool disables(std::size_t position) const { return disables_all || has(disabled, position); }

  std::vector<WeightedRule> enabled;
  std::vector<WeightedRule> disabled;
  bool disables_all = false;
};

// A default plugin that is enabled again keeps its place.
std::vector<WeightedRule> merge_multi_point(const PluginSet& set, const Features& features) {
  std::vector<WeightedRule> merged;
  for (std::size_t position = 0; position < registry().size(); ++position) {
    const RuleInfo& info = *registry()[position];
    const bool is_default =
        info.default_weight && (info.feature == nullptr || features.*info.feature);
    if (is_default && !set.disables(position)) merged.push_back({position, *info.default_weight});
  }
  for (const WeightedRule& entry : set.enabled) {
    if (has(merged, entry.position)) {
      *std::ranges::find(merged, entry.position, &WeightedRule::position) = entry;
    } else {
      merged.push_back(entry);
    }
  }
  return merged;
}

// Entries that restate one of multiPoint come first, then the rest of multiPoint, then the others.
std::vector<WeightedRule> merge_point(const ExtensionPoint& point, Value stated,
                                      std::vector<WeightedRule> inherited) {
  const PluginSet set(stated);
  const auto serves = [&](std::size_t position) {
    return (registry()[position]->points & point.bit) != 0;
  };
  std::erase_if(inherited, [&](const WeightedRule& each) {
    return !serves(each.position) || set.disables(each.position);
  });
  std::vector<WeightedRule> merged;
  for (const WeightedRule& entry : set.enabled) {
    if (!serves(entry.position)) {
      stated.fail(
          fmt::format("{} does not extend {}", registry()[entry.position]->name, point.name));
    }
    if (has(inherited, entry.position)) merged.push_back(entry);
  }
  for (const std::vector<WeightedRule>* rest : {&std::as_const(inherited), &set.enabled}) {
    for (const WeightedRule& entry : *rest) {
      if (!has(merged, entry.position)) merged.push_back(entry);
    }
  }
  return merged;
}

}  // namespace

std::size_t decode_rule_name(Value name) {
  const auto found = std::ranges::find(registry(), name.string(), &RuleInfo::name);
  if (found == registry().end()) name.fail(fmt::format("unknown plugin \"{}\"", name.string()));
  return found - registry().begin();
}

std::map<Points, std::vector<WeightedRule>> decode_plugin_sets(Value plugins,
                                                               const Features& features) {
  for (const auto& [key, value] : plugins.members()) {
    if (key != "multiPoint" &&
        std::ranges::count(kExtensionPoints, key, &ExtensionPoint::name) == 0) {
      value.fail("unknown extension point");
    }
  }
  const std::vector<WeightedRule> multi_point =
      merge_multi_point(PluginSet(plugins["multiPoint"]), features);
  std::map<Points, std::vector<WeightedRule>> sets;
  for (const ExtensionPoint& point : kExtensionPoints) {
    sets[point.bit] = merge_point(point, plugins[point.name], multi_point);
  }
  return sets;
}

}  // namespace berth::kube
