#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "kube/model/device_claims.h"

namespace berth::kube {

// Which claims hold which devices, whether or not a slice lists those.
class DeviceLedger {
 public:
  // A device, or a share of one. Admin access holds nothing.
  struct Holding {
    Symbol device;
    Name claim;
    bool is_share = false;
    Interned<Portions> consumed;

    bool operator==(const Holding&) const = default;
  };

  // In no particular order.
  std::span<const Holding> holdings_in(const Name& pool) const;
  // Whether another holding rules this one out, whatever the device's capacities.
  bool is_held_against(const AllocatedDevice& wanted) const;

  void enter(const ResourceClaim& claim);
  void leave(const ResourceClaim& claim);

  // The pools in which the two differ.
  std::vector<Name> differences(const DeviceLedger& other) const;

 private:
  absl::flat_hash_map<Name, std::vector<Holding>> pools_;
};

}  // namespace berth::kube
