#pragma once

#include <absl/container/inlined_vector.h>

#include <span>

#include "kube/rules/rule.h"

namespace berth::kube {

struct WeightedResource {
  ResourceName resource;
  Score weight = 1;
};

// Cpu and memory if the list is empty.
inline std::vector<WeightedResource> decode_weighted(Value list, std::int64_t most_weight) {
  if (list.size() == 0) return {{kCpu}, {kMemory}};
  std::vector<WeightedResource> resources;
  for (const Value entry : list.items()) {
    expect_fields(entry, {"name", "weight"});
    const std::int64_t weight = decode_between(entry["weight"], 0, most_weight, 0);
    resources.push_back({ResourceName(entry.require("name").string()),
                         static_cast<Score>(std::max<std::int64_t>(weight, 1))});
  }
  return resources;
}

// Having a device that the pod does not want makes a node neither better nor worse.
inline bool is_scored(const ResourceName& resource, const Footprint& footprint) {
  return resource.is_built_in() ? resource != kPods : footprint.requests[resource] != 0;
}

// The weights of cpu and memory. nullopt if anything else is scored.
inline std::optional<std::array<Score, 2>> compute_weights(
    std::span<const WeightedResource> resources, const Footprint& footprint) {
  std::array<Score, 2> weights{};
  for (const auto& [resource, weight] : resources) {
    if (!is_scored(resource, footprint)) continue;
    if (!resource.is_compute()) return std::nullopt;
    weights[index(resource)] += weight;
  }
  return weights;
}

// The pod's requests against the columns of the resources that a rule scores.
struct ScoredDemands {
  // With `padded`, cpu and memory count with their defaults for containers that lack them.
  ScoredDemands(std::span<const WeightedResource> resources, const Footprint& footprint,
                const NodeLedger& ledger, bool padded) {
    for (const auto& [resource, weight] : resources) {
      if (!is_scored(resource, footprint)) continue;
      const bool pads = padded && resource.is_compute();
      const Amount amount =
          pads ? footprint.padded_incoming[index(resource)] : footprint.requests[resource];
      list.push_back(
          ledger.demand(pads ? Account::kPadded : Account::kUsed, resource, amount, weight));
      if (ledger.capacity_ceiling(resource) >= kVectorCapacityLimit) exact = &scalar_kernels();
    }
  }

  absl::InlinedVector<Demand, 4> list;
  // The quickest kernels that are exact for these columns.
  const Kernels* exact = &kernels();
};

}  // namespace berth::kube
