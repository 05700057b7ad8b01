#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kube/rules/rule.h"

// Every rule, with its settings. Each is defined in the file of its name.

namespace berth::kube {

struct WeightedResource {
  ResourceName resource;
  Score weight = 1;
};

struct FitSettings {
  enum class Strategy : std::uint8_t { kLeastAllocated, kMostAllocated, kRequestedToCapacityRatio };

  Strategy strategy = Strategy::kLeastAllocated;
  std::vector<WeightedResource> scored{{kCpu}, {kMemory}};
  std::vector<CurvePoint> curve;
  std::vector<std::string> ignored;
  std::vector<std::string> ignored_groups;

  // Whether a node must have room for the resource.
  bool checks(const ResourceName& resource) const;
};

struct SpreadSettings {
  // For pods without constraints of their own. Nothing stands for the system's defaults.
  std::optional<Spread> defaults;
};

struct PodAffinitySettings {
  std::int32_t hard_weight = 1;
  bool ignores_others_preferences = false;
};

std::unique_ptr<Rule> node_unschedulable();
std::unique_ptr<Rule> node_name();
std::unique_ptr<Rule> taint_toleration();
std::unique_ptr<Rule> node_affinity(NodeAffinity added);
std::unique_ptr<Rule> node_ports();
std::unique_ptr<Rule> node_resources_fit(FitSettings settings);
std::unique_ptr<Rule> volume_restrictions();
std::unique_ptr<Rule> node_volume_limits();
std::unique_ptr<Rule> volume_binding();
std::unique_ptr<Rule> volume_zone();
std::unique_ptr<Rule> pod_topology_spread(const SpreadSettings& settings);
std::unique_ptr<Rule> inter_pod_affinity(PodAffinitySettings settings);
std::unique_ptr<Rule> node_resources_balanced_allocation(std::vector<WeightedResource> resources);
std::unique_ptr<Rule> image_locality();
std::unique_ptr<Rule> node_prefer_avoid_pods();

// What an unbound claim gets on a node: a volume that exists, or one to be provisioned.
struct VolumeChoice {
  Name claim;
  // Empty if it is to be provisioned.
  Symbol volume;
};
// The pod must pass VolumeBinding on the host.
std::vector<VolumeChoice> choose_volumes(const Pod& pod, View& view, HostId host);

// How a hard spread constraint stands: a node is turned down if its domain has more than `most`.
struct Skew {
  const Topology& domains;
  const Scope& scope;
  const GroupCounts& counts;
  // 0 if there are fewer domains than minDomains.
  std::int32_t least;
  std::int32_t most;
};
Skew skew_of(const Pod& pod, View& view, const SpreadConstraints& constraints, std::size_t which,
             const Interned<PodQuery>& query);

}  // namespace berth::kube
