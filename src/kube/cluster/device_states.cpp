#include "kube/cluster/device_states.h"

#include <algorithm>

namespace berth::kube {
namespace {

template <typename... Flags>
std::int64_t as_bits(Flags... flags) {
  std::int64_t bits = 0;
  ((bits = 2 * bits + (flags ? 1 : 0)), ...);
  return bits;
}

}  // namespace

bool DeviceStates::tell_apart_by(const QualifiedName& attribute) {
  if (minds_all_attributes_ || !attributes_.insert(attribute.full).second) return false;
  attributes_.insert(attribute.id);
  reset();
  return true;
}

bool DeviceStates::tell_apart_by(const DeviceSelector& selector) {
  if (selector.reads_any_attribute() && !std::exchange(minds_all_attributes_, true)) {
    reset();
    return true;
  }
  bool is_news = false;
  for (const DeviceSelector::Input& input : selector.inputs()) {
    if (!input.is_capacity) is_news |= tell_apart_by(input.name);
  }
  return is_news;
}

void DeviceStates::look_again() {
  std::ranges::fill(of_hosts_, kUnknown);
  wide_uses_.clear();
}

void DeviceStates::reset() {
  look_again();
  numbers_.clear();
  hardware_.clear();
}

std::uint32_t DeviceStates::number(Key& key) {
  const std::uint32_t found = numbers_.try_emplace(key, numbers_.size() + 1).first->second;
  key.numbers.clear();
  key.amounts.clear();
  key.words.clear();
  key.taints.clear();
  key.capacities.clear();
  return found;
}

std::uint32_t DeviceStates::find(HostId host) {
  for (const PoolOffer& offer : index_.offers_to(host)) {
    node_key_.numbers.push_back(as_bits(offer.is_incomplete, offer.flaw.empty()));
    node_key_.numbers.push_back(std::ssize(offer.shelves));
    for (const DeviceShelf* shelf : offer.shelves) {
      node_key_.numbers.push_back(use_of(*offer.pool, *shelf));
      // Where each device has a reach of its own, no two nodes count as alike.
      if (!shelf->slice.reach) {
        node_key_.numbers.push_back(-1 - static_cast<std::int64_t>(index(host)));
      }
    }
  }
  return number(node_key_);
}

std::uint32_t DeviceStates::use_of(const DevicePool& pool, const DeviceShelf& shelf) {
  const bool is_wide = !shelf.slice.reach || shelf.slice.reach->node.empty();
  if (is_wide) {
    if (const auto known = wide_uses_.find(shelf.serial); known != wide_uses_.end()) {
      return known->second;
    }
  }
  const std::uint32_t hardware = hardware_of(shelf);
  Key& key = shelf_key_;
  key.numbers.push_back(hardware);
  for (const DeviceUnit& unit : shelf.units) {
    key.numbers.push_back(4 * std::ssize(unit.consumed) + as_bits(unit.is_taken, unit.has_shares));
    for (const auto& [name, amount] : unit.consumed) {
      key.words.push_back(name);
      key.amounts.push_back(amount);
    }
  }
  for (const DevicePool::Counter& counter : pool.counters) {
    key.numbers.push_back(as_bits(counter.generation == shelf.slice.generation));
    key.words.push_back(counter.name);
    key.amounts.push_back(counter.left);
  }
  const std::uint32_t use = number(key);
  if (is_wide) wide_uses_[shelf.serial] = use;
  return use;
}

std::uint32_t DeviceStates::hardware_of(const DeviceShelf& shelf) {
  std::uint32_t& hardware = hardware_[shelf.serial];
  if (hardware != kUnknown) return hardware;
  Key& key = shelf_key_;
  key.words.push_back(shelf.slice.driver);
  for (const DeviceUnit& unit : shelf.units) {
    const Device& device = *unit.device;
    key.taints.push_back(unit.taints);
    key.capacities.push_back(device.capacities);
    key.numbers.push_back(as_bits(device.is_shareable, device.is_unknown, device.draws.empty(),
                                  device.binding->needed.empty()));
    key.numbers.push_back(std::ssize(unit.draws));
    for (const auto& [counter, amount] : unit.draws) {
      key.numbers.push_back(counter);
      key.amounts.push_back(amount);
    }
    for (const auto& [name, value] : device.attributes) {
      if (!minds_all_attributes_ && !attributes_.contains(name)) continue;
      key.numbers.insert(key.numbers.end(), {static_cast<std::int64_t>(value.type), value.number});
      key.words.insert(key.words.end(), {name, value.text});
    }
    // No type has this number.
    key.numbers.push_back(-1);
  }
  return hardware = number(key);
}

}  // namespace berth::kube
