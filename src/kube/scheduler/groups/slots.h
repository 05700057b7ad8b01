#pragma once

#include <functional>

#include "kube/scheduler/engine.h"
#include "kube/scheduler/groups/domains.h"

namespace berth::kube {

// Sorts pods into runs of those that fare alike, whichever of the others have been placed.
std::vector<std::vector<PodId>> sort_by_likeness(const Cluster& cluster,
                                                 std::span<const PodId> pods);

// The pods that count as gone, for a count of the room that there could be.
struct Departures {
  std::function<bool(PodId)> may_go;
  // Whether they would give their devices back.
  bool free_devices = false;
};

// How many of some waiting pods each node has room for. No count is too low. It is exact for pods
// that are all alike and ask only for resources, ports or whole devices.
class Slots {
 public:
  // Pods that ask for the same.
  struct Size {
    // One for each run of like pods.
    std::vector<PodId> samples;
    std::int64_t count = 0;
    // By host.
    std::vector<std::int32_t> slots;
    std::int64_t total = 0;

    std::int64_t in(Domains::Hosts hosts) const;
  };

  Slots(Engine& engine, std::span<const PodId> pods, const HostSet& within,
        const Departures* departures = nullptr);

  // The hosts that have room for any of the pods.
  const std::vector<HostId>& usable() const { return usable_; }
  // The one that has the least room for its number.
  const Size& scarcest() const { return sizes_[scarcest_]; }
  // No more of the pods fit on these hosts together.
  std::int64_t most_in(Domains::Hosts hosts) const;

 private:
  void measure(Size& size, const HostSet& within) const;
  void limit_by_room(const Pod& pod, const HostSet& hosts, std::span<std::int32_t> slots) const;
  Sum more_room(const Pod& pod, const ResourceName& resource, HostId host) const;
  std::int64_t most_by_totals(Domains::Hosts hosts) const;

  Engine& engine_;
  const Cluster& cluster_;
  const Departures* departures_;
  std::vector<Size> sizes_;
  std::size_t scarcest_ = 0;
  std::vector<HostId> usable_;
};

// The pod's share of one of a node's resources.
inline Amount share_of(const Pod& pod, const ResourceName& resource) {
  return resource == kPods ? 1 : pod.footprint().requests[resource];
}

}  // namespace berth::kube
