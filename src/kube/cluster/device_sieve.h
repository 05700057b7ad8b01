#pragma once

#include "kube/cluster/device_index.h"

// Whether one device can serve one option of a request, whatever else is asked for.

namespace berth::kube {

// The first step that keeps a device from serving an option, taken by itself.
struct Sifting {
  enum class Step : std::uint8_t {
    kPool,      // Its pool is incomplete or invalid, and the release passes over such pools.
    kFeature,   // It needs a feature that is off, or one that berth lacks.
    kClass,     // One of the class's selectors says no.
    kSelector,  // One of the option's own does.
    kError,     // A selector fails on it.
    kReach,     // Its slice reaches the node, but it does not.
    kTaken,
    kCapacity,  // It lacks a capacity, or has too little of it left.
    kCounters,  // Other partitions of its hardware are in use.
    kTaint,
    kPassed,
  };

  Step step = Step::kPassed;
  // For the three steps that have a selector: whose it is, and which of theirs.
  bool is_of_class = false;
  std::uint8_t selector = 0;
};

// The selectors of a class and of an option.
class DeviceMatcher {
 public:
  DeviceMatcher(DeviceIndex& index, const DeviceClass& of_class, const DeviceOption& option);

  // Gives kClass, kSelector, kError or kPassed.
  Sifting sift(const DeviceShelf& shelf, const DeviceUnit& unit) const;
  // Of the selector that a sifting names.
  const DeviceSelector::Answer& answer(const Sifting& sifting, const DeviceShelf& shelf,
                                       const DeviceUnit& unit) const;

  std::span<DeviceSelector* const> selectors() const { return selectors_; }

 private:
  // The class's come first.
  absl::InlinedVector<DeviceSelector*, 4> selectors_;
  std::size_t of_class_;
};

// No device of the pool is given out for a count.
bool is_passed_over(const PoolOffer& offer, const Features& features);
// No selector is asked about it.
bool is_hidden(const Device& device, const Features& features);
bool is_shareable(const Device& device, const Features& features);

// Calls visit(capacity, share, left) for each capacity of a shareable device. Returns false, and
// stops, at the first one that has too little left for the option.
template <typename Visit>
bool for_each_share(const DeviceOption& option, const DeviceUnit& unit, Visit visit) {
  for (const DeviceCapacity& capacity : *unit.device->capacities) {
    const std::optional<Quantity> share =
        capacity.share_for(find_portion(option.capacity, capacity.name));
    Quantity left = capacity.amount;
    if (const Quantity* consumed = find_portion(unit.consumed, capacity.name)) left -= *consumed;
    if (!share || *share > left) return false;
    visit(capacity, *share, left);
  }
  return true;
}
bool has_capacity(const DeviceOption& option, const DeviceUnit& unit, const Features& features);

// The steps that follow the selectors, for a device that reaches the node.
Sifting::Step sift_use(const DeviceOption& option, const DevicePool& pool, const DeviceUnit& unit,
                       const Features& features);

}  // namespace berth::kube
