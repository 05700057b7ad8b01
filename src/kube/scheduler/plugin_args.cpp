// The arguments of each plugin.

#include <fmt/core.h>

#include <limits>

#include "kube/model/decode.h"
#include "kube/scheduler/config_fields.h"

namespace berth::kube {
namespace {

// Leaves the defaults if the list is empty.
void decode_weighted(Value list, std::int64_t most_weight,
                     std::vector<WeightedResource>& resources) {
  if (list.size() != 0) resources.clear();
  for (const Value entry : list.items()) {
    expect_fields(entry, {"name", "weight"});
    const std::int64_t weight = decode_between(entry["weight"], 0, most_weight, 0);
    resources.push_back({ResourceName(entry.require("name").string()),
                         static_cast<Score>(std::max<std::int64_t>(weight, 1))});
  }
}

std::vector<CurvePoint> decode_curve(Value shape) {
  std::vector<CurvePoint> curve;
  for (const Value point : shape.items()) {
    expect_fields(point, {"utilization", "score"});
    const std::int64_t least = curve.empty() ? 0 : curve.back().used + 1;
    curve.push_back({static_cast<Score>(decode_between(point["utilization"], least, 100, 0)),
                     static_cast<Score>(decode_between(point["score"], 0, 10, 0) * 10)});
  }
  return curve;
}

void decode_fit(Value args, FitSettings& fit) {
  expect_fields(
      args, {"apiVersion", "kind", "ignoredResources", "ignoredResourceGroups", "scoringStrategy"});
  for (const Value name : args["ignoredResources"].items()) fit.ignored.emplace_back(name.string());
  for (const Value name : args["ignoredResourceGroups"].items()) {
    fit.ignored_groups.emplace_back(name.string());
  }
  const Value strategy = args["scoringStrategy"];
  if (!strategy) return;
  expect_fields(strategy, {"type", "resources", "requestedToCapacityRatio"});
  fit.strategy = static_cast<FitSettings::Strategy>(decode_choice(
      strategy.require("type"), {"LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"}));
  decode_weighted(strategy["resources"], 100, fit.scored);
  expect_fields(strategy["requestedToCapacityRatio"], {"shape"});
  fit.curve = decode_curve(strategy["requestedToCapacityRatio"]["shape"]);
  if (fit.curve.empty() && fit.strategy == FitSettings::Strategy::kRequestedToCapacityRatio) {
    strategy.fail("requestedToCapacityRatio.shape needs at least one point");
  }
}

void decode_spread_defaults(Value args, SpreadSettings& spread) {
  expect_fields(args, {"apiVersion", "kind", "defaultConstraints", "defaultingType"});
  const Value constraints = args["defaultConstraints"];
  for (const Value constraint : constraints.items()) {
    // There is no labelSelector: each pod's comes from its Services and its controller.
    expect_fields(constraint, {"maxSkew", "topologyKey", "whenUnsatisfiable", "minDomains",
                               "nodeAffinityPolicy", "nodeTaintsPolicy", "matchLabelKeys"});
  }
  if (decode_choice(args["defaultingType"], {"List", "System", ""}) == 0) {
    spread.defaults = decode_spread(constraints, {});
  } else if (constraints.size() != 0) {
    constraints.fail("these need defaultingType: List");
  }
}

}  // namespace

void decode_plugin_args(Value entry, ProfileSettings& settings) {
  expect_fields(entry, {"name", "args"});
  const Value args = entry["args"];
  switch (decode_plugin(entry["name"])) {
    case Plugin::kNodeResourcesFit: return decode_fit(args, settings.fit);
    case Plugin::kPodTopologySpread: return decode_spread_defaults(args, settings.spread);
    case Plugin::kNodeResourcesBalancedAllocation:
      expect_fields(args, {"apiVersion", "kind", "resources"});
      return decode_weighted(args["resources"], 1, settings.balanced);
    case Plugin::kNodeAffinity:
      expect_fields(args, {"apiVersion", "kind", "addedAffinity"});
      settings.added_affinity = decode_node_affinity(args["addedAffinity"]);
      return;
    case Plugin::kInterPodAffinity:
      expect_fields(args, {"apiVersion", "kind", "hardPodAffinityWeight",
                           "ignorePreferredTermsOfExistingPods"});
      settings.pod_affinity = {
          static_cast<std::int32_t>(decode_between(args["hardPodAffinityWeight"], 0, 100, 1)),
          args["ignorePreferredTermsOfExistingPods"].boolean()};
      return;
    case Plugin::kVolumeBinding:
      expect_fields(args, {"apiVersion", "kind", "bindTimeoutSeconds", "shape"});
      if (args["shape"].size() != 0) args["shape"].fail("berth does not score by storage capacity");
      settings.volume_bind_seconds = decode_between(args["bindTimeoutSeconds"], 0, kMostInt, 600);
      return;
    case Plugin::kDefaultPreemption:
      // These limit how many nodes are tried, and berth tries them all.
      return expect_fields(
          args, {"apiVersion", "kind", "minCandidateNodesPercentage", "minCandidateNodesAbsolute"});
    case Plugin::kDynamicResources:
      return expect_fields(args, {"apiVersion", "kind", "filterTimeout"});
    default: return expect_fields(args, {"apiVersion", "kind"});
  }
}

}  // namespace berth::kube
