#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "kube/cluster/cluster.h"

namespace berth::kube {

enum class Status : std::uint8_t {
  kScheduled,
  kUnschedulable,
  kGated,
  kRefused,   // By the API server.
  kRejected,  // By the kubelet of the node that it names.
  kUnsupported,
};

constexpr std::string_view to_string(Status status) {
  constexpr std::array<std::string_view, 6> kNames{"scheduled", "unschedulable", "gated",
                                                   "refused",   "rejected",      "unsupported"};
  return kNames[static_cast<std::size_t>(status)];
}

// What became of a pod that had no node, or had only named one.
struct Outcome {
  PodId pod{};
  Status status = Status::kUnschedulable;
  // Only if it is scheduled.
  std::optional<HostId> host;
  // The real component's own text. A pod that is scheduled has one only if it will not start there.
  Symbol message;
  std::vector<PodId> victims;

  bool runs() const { return host && message.empty(); }
};

}  // namespace berth::kube
