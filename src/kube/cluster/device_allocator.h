#pragma once

#include <memory>

#include "kube/cluster/device_index.h"

namespace berth::kube {

// The claims of one pod that have yet to be allocated, in order.
using DeviceNeeds = absl::InlinedVector<Interned<DeviceClaimSpec>, 2>;

// The first step that keeps a device from serving an option, taken by itself.
struct Sifting {
  enum class Step : std::uint8_t {
    kPool,       // Its pool is incomplete or invalid, and the release passes over such pools.
    kFeature,    // It needs a feature that is off, or one that berth lacks.
    kClass,      // One of the class's selectors says no.
    kSelector,   // One of the option's own does.
    kError,      // A selector fails on it.
    kReach,      // Its slice reaches the node, but it does not.
    kTaken,
    kCapacity,   // It lacks a capacity, or has too little of it left.
    kCounters,   // Other partitions of its hardware are in use.
    kTaint,
    kPassed,
  };

  Step step = Step::kPassed;
  // For the three steps that have a selector: whose it is, and which of theirs.
  bool is_of_class = false;
  std::uint8_t selector = 0;
};

// What becomes of a pod's claims on one node.
struct DeviceVerdict {
  enum class Kind : std::uint8_t {
    kAllocated,
    kNoDevices,
    kInvalidPools,  // No devices, and the node has a pool that was passed over as invalid.
    kTooHard,       // The search has reached its limit.
    kError,         // It ends the attempt on all nodes, as in kube-scheduler.
    kUnsupported,   // Likewise, but for berth's own lack.
  };
  static constexpr std::size_t kKinds = 6;

  Kind kind = Kind::kNoDevices;
  // One for each claim.
  std::vector<DeviceAllocation> allocations;
  // In kube-scheduler's words.
  std::string error;
};

// Finds devices for claims. It changes nothing. Every class that a claim names must exist.
class DeviceAllocator {
 public:
  // The verdicts on nodes, as sets.
  struct Survey {
    // By DeviceVerdict::Kind.
    std::array<HostSet, DeviceVerdict::kKinds> hosts;
    // By host: kMostRequestOptions for each first alternative that it meets, and one less for each
    // place further down.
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
