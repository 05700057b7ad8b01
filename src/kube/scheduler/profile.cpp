#include "kube/scheduler/profile.h"

#include <algorithm>

namespace berth::kube {
namespace {

using enum Plugin;

// Null for a plugin that neither filters nor scores here.
std::unique_ptr<Rule> make_rule(Plugin plugin, const ProfileSettings& settings) {
  switch (plugin) {
    case kNodeUnschedulable: return node_unschedulable();
    case kNodeName: return node_name();
    case kTaintToleration: return taint_toleration();
    case kNodeAffinity: return node_affinity(settings.added_affinity);
    case kNodePorts: return node_ports();
    case kNodeResourcesFit: return node_resources_fit(settings.fit);
    case kVolumeRestrictions: return volume_restrictions();
    case kNodeVolumeLimits: return node_volume_limits();
    case kVolumeBinding: return volume_binding();
    case kVolumeZone: return volume_zone();
    case kPodTopologySpread: return pod_topology_spread(settings.spread);
    case kInterPodAffinity: return inter_pod_affinity(settings.pod_affinity);
    case kNodeResourcesBalancedAllocation:
      return node_resources_balanced_allocation(settings.balanced);
    case kImageLocality: return image_locality();
    case kNodePreferAvoidPods: return node_prefer_avoid_pods();
    default: return nullptr;
  }
}

bool follows_pods(Plugin plugin) {
  return plugin == kNodePorts || plugin == kNodeResourcesFit || plugin == kVolumeRestrictions ||
         plugin == kNodeVolumeLimits || plugin == kPodTopologySpread || plugin == kInterPodAffinity;
}

}  // namespace

Profile::Profile(ProfileSettings settings) : settings_(std::move(settings)) {
  for (const Plugin plugin : settings_.prefilters) {
    if (const Rule* rule = rule_for(plugin)) prefilters_.push_back(rule);
  }
  for (const Plugin plugin : settings_.filters) {
    filtering_ |= 1U << static_cast<int>(plugin);
    if (const Rule* rule = rule_for(plugin)) {
      filters_.push_back({plugin, rule, follows_pods(plugin)});
    }
  }
  for (const auto [plugin, weight] : settings_.scorers) {
    if (const Rule* rule = rule_for(plugin)) {
      (rule->scores_from_ledger() ? ledger_scorers_ : point_scorers_)
          .push_back({plugin, rule, weight});
    }
  }
}

std::string_view Profile::name() const {
  return settings_.name.empty() ? "default-scheduler" : std::string_view(settings_.name.str());
}

bool Profile::preempts() const {
  return std::ranges::count(settings_.postfilters, kDefaultPreemption) != 0;
}

const Rule* Profile::rule_for(Plugin plugin) {
  std::unique_ptr<Rule>& rule = rules_[static_cast<std::size_t>(plugin)];
  if (!rule) rule = make_rule(plugin, settings_);
  return rule.get();
}

}  // namespace berth::kube
