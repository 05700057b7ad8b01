#pragma once

#include <array>
#include <memory>

#include "kube/cluster/device_needs.h"
#include "kube/cluster/device_sieve.h"

namespace berth::kube {

// Finds devices for claims. It changes nothing. Every class that a claim names must exist.
class DeviceAllocator {
 public:
  // The verdicts on nodes, as sets.
  struct Survey {
    // By DeviceVerdict::Kind.
    std::array<HostSet, DeviceVerdict::kKinds> hosts;
    // By host, as DeviceOrder::merit(). Empty if no request has alternatives.
    std::vector<std::uint16_t> merit;

    const HostSet& with(DeviceVerdict::Kind kind) const {
      return hosts[static_cast<std::size_t>(kind)];
    }
  };

  DeviceAllocator(const Cluster& cluster, DeviceIndex& index);
  ~DeviceAllocator();

  // `names` has one for each claim, for errors.
  DeviceVerdict allocate(const DeviceNeeds& needs, std::span<const Name> names, HostId host);
  // The same verdicts, which it keeps until a node's devices change. It holds for these hosts only,
  // and until the next call.
  const Survey& survey(const DeviceNeeds& needs, const HostSet& hosts);

  Sifting sift(const DeviceOption& option, HostId host, const PoolOffer& offer,
               const DeviceShelf& shelf, const DeviceUnit& unit);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::kube
