#pragma once

#include <absl/container/inlined_vector.h>

#include "kube/model/device_claims.h"

namespace berth::kube {

// The claims of one pod that have yet to be allocated, in order.
using DeviceNeeds = absl::InlinedVector<Interned<DeviceClaimSpec>, 2>;

// What becomes of a pod's claims on one node.
struct DeviceVerdict {
  enum class Kind : std::uint8_t {
    kAllocated,
    kNoDevices,
    kInvalidPools,  // No devices, and the node has a pool that was passed over as invalid.
    kOverlooked,    // There are devices, but the release's kube-scheduler misses them.
    kTooHard,       // The search has reached its limit.
    kError,         // It ends the attempt on all nodes, as in kube-scheduler.
    kUnsupported,   // Likewise, because berth cannot evaluate a selector.
  };
  static constexpr std::size_t kKinds = 7;

  Kind kind = Kind::kNoDevices;
  // One for each claim.
  std::vector<DeviceAllocation> allocations;
  // In kube-scheduler's words.
  std::string error;
};

}  // namespace berth::kube
