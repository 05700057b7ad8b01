#include "kube/scheduler/profile.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/cluster/pod_claims.h"
#include "kube/rules/registry.h"
#include "kube/scheduler/plugin_sets.h"

namespace berth::kube {
namespace {

constexpr std::string_view kDefaultName = "default-scheduler";

std::vector<Plugin> make_plugins(Value plugin_config, const Features& features,
                                 std::span<const ResourceName> ignored) {
  const auto make = [&](const RuleInfo& info, Value args) {
    std::unique_ptr<Rule> rule = info.make(args, features);
    if (info.depends == Depends::kOnRoom && !ignored.empty()) {
      dynamic_cast<RoomRule&>(*rule).leave_to_extenders(ignored);
    }
    return rule;
  };
  std::vector<Plugin> plugins;
  for (const RuleInfo* info : registry()) plugins.push_back({info, plugins.size()});
  for (const Value entry : plugin_config.items()) {
    Plugin& plugin = plugins[decode_rule_name(entry.require("name"))];
    if (plugin.rule) entry.fail(fmt::format("{} is configured twice", plugin.name()));
    expect_fields(entry, {"name", "args"});
    plugin.rule = make(*plugin.info, entry["args"]);
  }
  for (Plugin& plugin : plugins) {
    if (!plugin.rule) plugin.rule = make(*plugin.info, Value());
  }
  return plugins;
}

}  // namespace

Profile::Profile(Value profile, const Features& features, std::span<const ResourceName> ignored) {
  expect_fields(profile, {"schedulerName", "percentageOfNodesToScore", "plugins", "pluginConfig"});
  decode_between(profile["percentageOfNodesToScore"], 0, 100, 0);
  if (const std::string_view name = profile["schedulerName"].string(); name != kDefaultName) {
    name_ = Symbol(name);
  }
  const auto sets = decode_plugin_sets(profile["plugins"], features);
  all_ = std::make_shared<const std::vector<Plugin>>(
      make_plugins(profile["pluginConfig"], features, ignored));
  const auto at = [&](Points point) {
    Plugins plugins;
    for (const WeightedRule& each : sets.at(point)) plugins.push_back(&all()[each.position]);
    return plugins;
  };
  gates_ = at(kPreEnqueue);
  prefilters_ = at(kPreFilter);
  filters_ = at(kFilter);
  postfilters_ = at(kPostFilter);
  checks_ = filters_;
  for (const Plugin* plugin : prefilters_) {
    if (std::ranges::count(checks_, plugin) == 0) checks_.push_back(plugin);
  }
  for (const Plugin* plugin : filters_) {
    if ((plugin->info->points & kReserve) != 0) reservers_.push_back(plugin);
    if (plugin->info->depends == Depends::kOnRoom) {
      room_rule_ = &dynamic_cast<const RoomRule&>(*plugin->rule);
    }
  }
  for (const auto [position, weight] : sets.at(kScore)) {
    const Plugin& plugin = all()[position];
    (plugin.rule->scores_from_ledger() ? ledger_scorers_ : point_scorers_)
        .push_back({&plugin, weight});
  }
}

std::string_view Profile::name() const {
  return name_.empty() ? kDefaultName : std::string_view(name_.str());
}

std::string_view Profile::binder() const {
  const auto binds = [](const Plugin& plugin) { return (plugin.info->points & kBind) != 0; };
  return std::ranges::find_if(all(), binds)->name();
}

bool Profile::preempts() const {
  return std::ranges::any_of(postfilters_,
                             [](const Plugin* each) { return each->rule->preempts(); });
}

Traits Profile::traits(const Cluster& cluster, const Pod& pod) const {
  // An extended resource that devices serve becomes a claim, of which the pod shows nothing.
  const bool has_claim = !resources_from_devices(cluster, pod).empty();
  Traits all{.reaches_other_nodes = has_claim, .differs_from_replicas = has_claim};
  for (const Plugin* plugin : checks_) {
    const Traits own = plugin->rule->traits(pod);
    all.reaches_other_nodes |= own.reaches_other_nodes;
    all.differs_from_replicas |= own.differs_from_replicas;
    all.needs_company |= own.needs_company;
    all.awaits_balance |= own.awaits_balance;
  }
  return all;
}

}  // namespace berth::kube
