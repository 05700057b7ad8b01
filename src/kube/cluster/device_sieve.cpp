#include "kube/cluster/device_sieve.h"

#include <algorithm>

namespace berth::kube {
namespace {

using Step = Sifting::Step;

// Kubernetes gives out no partition while any counter of its pool is overdrawn.
bool has_counters(const DevicePool& pool, const DeviceUnit& unit) {
  if (unit.draws.empty() || unit.has_shares) return true;
  const std::int64_t generation = pool.counters[unit.draws.front().counter].generation;
  const auto is_overdrawn = [&](const DevicePool::Counter& counter) {
    return counter.generation == generation && counter.left.is_negative();
  };
  return std::ranges::all_of(unit.draws,
                             [&](const CounterDraw& draw) {
                               return draw.amount <= pool.counters[draw.counter].left;
                             }) &&
         (!pool.is_overdrawn || std::ranges::none_of(pool.counters, is_overdrawn));
}

}  // namespace

DeviceMatcher::DeviceMatcher(DeviceIndex& index, const DeviceClass& of_class,
                             const DeviceOption& option)
    : of_class_(of_class.selectors->size()) {
  for (const Symbol& each : *of_class.selectors) selectors_.push_back(&index.selector(each));
  for (const Symbol& each : *option.selectors) selectors_.push_back(&index.selector(each));
}

Sifting DeviceMatcher::sift(const DeviceShelf& shelf, const DeviceUnit& unit) const {
  using enum DeviceSelector::Answer::Kind;
  for (std::size_t i = 0; i < selectors_.size(); ++i) {
    const auto kind = selectors_[i]->ask(shelf.slice.driver, *unit.device).kind;
    if (kind == kYes) continue;
    const bool is_of_class = i < of_class_;
    const Step refusal = is_of_class ? Step::kClass : Step::kSelector;
    return {kind == kNo ? refusal : Step::kError, is_of_class,
            static_cast<std::uint8_t>(is_of_class ? i : i - of_class_)};
  }
  return {};
}

const DeviceSelector::Answer& DeviceMatcher::answer(const Sifting& sifting,
                                                    const DeviceShelf& shelf,
                                                    const DeviceUnit& unit) const {
  const std::size_t position = sifting.selector + (sifting.is_of_class ? 0 : of_class_);
  return selectors_[position]->ask(shelf.slice.driver, *unit.device);
}

bool is_passed_over(const PoolOffer& offer, const Features& features) {
  return features.skips_unsound_pools && (offer.is_incomplete || !offer.flaw.empty());
}

bool is_hidden(const Device& device, const Features& features) {
  return !device.binding.empty() && !device.binding->needed.empty() && !features.binding_conditions;
}

bool is_shareable(const Device& device, const Features& features) {
  return device.is_shareable && features.shareable_devices;
}

bool has_capacity(const DeviceOption& option, const DeviceUnit& unit, const Features& features) {
  const std::vector<DeviceCapacity>& capacities = *unit.device->capacities;
  for (const auto& [name, amount] : option.capacity) {
    const auto capacity = std::ranges::find(capacities, name, &DeviceCapacity::name);
    if (capacity == capacities.end() || capacity->amount < amount) return false;
  }
  return !is_shareable(*unit.device, features) ||
         for_each_share(option, unit, [](const auto&...) {});
}

Step sift_use(const DeviceOption& option, const DevicePool& pool, const DeviceUnit& unit,
              const Features& features) {
  const Device& device = *unit.device;
  if (device.is_unknown || (!device.draws.empty() && !features.partitionable_devices)) {
    return Step::kFeature;
  }
  if (unit.is_taken && !option.is_admin) return Step::kTaken;
  if (!has_capacity(option, unit, features)) return Step::kCapacity;
  if (!has_counters(pool, unit)) return Step::kCounters;
  const bool is_tainted = !unit.taints.empty() && !may_schedule(*option.tolerations, *unit.taints);
  return is_tainted ? Step::kTaint : Step::kPassed;
}

}  // namespace berth::kube
