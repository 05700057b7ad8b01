#include "openstack/nova/offers.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::nova {

void Offers::add(HostId node, Offer offer) {
  by_node_[index(node)].push_back({{}, std::make_unique<const Offer>(std::move(offer))});
}

void Offers::add(HostId node, std::function<Offer()> read) {
  by_node_[index(node)].push_back({std::move(read)});
}

void Offers::append(Offers others) {
  for (std::size_t row = 0; row < by_node_.size(); ++row) {
    std::ranges::move(others.by_node_[row], std::back_inserter(by_node_[row]));
  }
  if (!cut_at) cut_at = others.cut_at;
}

// Until something is taken, whatever Placement offers fits.
bool Offers::has_room(HostId node) const {
  return taken_.empty() ? !by_node_[index(node)].empty() : first_that_fits(node) != nullptr;
}

bool Offers::fits(const Offer& offer) const {
  for (const auto& [provider, resources] : offer.allocations) {
    const auto taken = taken_.find(provider);
    if (taken == taken_.end()) continue;
    for (const auto& [name, amount] : resources) {
      const auto gone = taken->second.find(name);
      if (gone == taken->second.end()) continue;
      if (gone->second + amount > offer.room.at(provider).at(name)) return false;
    }
  }
  return true;
}

const Offer* Offers::first_that_fits(HostId node) const {
  for (const Entry& entry : by_node_[index(node)]) {
    if (!entry.offer) entry.offer = std::make_unique<const Offer>(entry.read());
    if (fits(*entry.offer)) return entry.offer.get();
  }
  return nullptr;
}

const Offer* Offers::take(HostId node) {
  const Offer* const chosen = first_that_fits(node);
  if (chosen == nullptr) return nullptr;
  for (const auto& [provider, resources] : chosen->allocations) {
    for (const auto& [name, amount] : resources) taken_[provider][name] += amount;
  }
  return chosen;
}

std::string Offers::caveat() const {
  if (!cut_at) return {};
  return fmt::format(" Placement was asked for no more than {}.",
                     counted(static_cast<std::int64_t>(*cut_at), "candidate"));
}

}  // namespace berth::nova
