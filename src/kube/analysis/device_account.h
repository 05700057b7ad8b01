#pragma once

#include "kube/scheduler/filtering.h"

namespace berth::kube {

// What becomes of the cluster's devices, for one request of a pod or one of its alternatives.
struct DeviceAccount {
  struct Step {
    // In the order in which they are taken. Each device counts under the first that removes it.
    enum class Kind : std::uint8_t {
      kClass,
      kSelector,
      kError,
      kPool,
      kFeature,
      kReach,
      kTaken,
      kCapacity,
      kCounters,
      kTaint,
      kCount,
      kConstraint,
      kOtherRequests,
      kOtherRules,
    };
    static constexpr auto kNames = std::to_array<std::string_view>(
        {"class", "selector", "error", "pool", "feature", "reach", "taken", "capacity", "counters",
         "taint", "count", "constraint", "other-requests", "other-rules"});

    Kind kind = Kind::kClass;
    // To follow the number of devices.
    std::string text;
    std::int64_t removed = 0;
    // What the removed devices have, or who has them, each with how many. The commonest first.
    std::vector<std::pair<std::string, std::int64_t>> details;

    std::string_view kind_name() const { return kNames[static_cast<std::size_t>(kind)]; }
  };

  // As in ml/train-gpu-x7k2p. Empty for extended resources.
  std::string claim;
  // What the user has written, in words.
  std::string source;
  DeviceOption option;
  // Of the nodes that would have to allocate it.
  std::int64_t nodes = 0;
  std::int64_t nodes_without_slices = 0;
  std::int64_t devices = 0;
  // Only those that remove any.
  std::vector<Step> steps;
};

// Of the claims that the waiting pod has yet to be given. Empty if one names a missing class.
std::vector<DeviceAccount> account_for_devices(const Pod& pod, const Verdicts& verdicts,
                                               View& view);

}  // namespace berth::kube
