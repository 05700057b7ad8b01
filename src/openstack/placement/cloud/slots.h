#pragma once

#include <string>
#include <vector>

#include "openstack/placement/cloud/cloud.h"
#include "openstack/placement/cloud/query.h"

namespace berth::placement {

// What one provider must give: all of a suffixed group, or one class of the unsuffixed group.
// A candidate is a provider for each slot of a query.
struct Slot {
  const Group* group;
  Resources resources;
  // Whether it stands for its whole group, so that only the provider's own traits and aggregates
  // count.
  bool whole = true;
};

std::vector<Slot> slots_of(const Query& query);

// One thing that a slot asks of a provider, and the providers that meet it.
struct Requirement {
  std::string text;
  HostSet met;
};

// All that can be told from sets. Left out are the sizes that an inventory allows (see allows()),
// and the traits that the unsuffixed group requires, which any of its providers may have.
std::vector<Requirement> requirements_of(const Cloud& cloud, const Slot& slot);
// The providers that meet them all.
HostSet eligible_for(const Cloud& cloud, const Slot& slot);

// Whether the inventories, which must be there, allow allocations of these sizes.
bool allows(const Provider& provider, const Resources& resources);

HostSet having_any(const Cloud& cloud, const std::set<Symbol>& traits);
HostSet having_any(const Cloud& cloud, const std::set<Uuid>& aggregates);

// The providers that have something from each required set, whatever else they have.
template <typename Key>
HostSet having_required(const Cloud& cloud, const Condition<Key>& condition) {
  HostSet hosts = cloud.providers();
  for (const std::set<Key>& choice : condition.required) hosts &= having_any(cloud, choice);
  return hosts;
}

// The roots that meet `root_required`.
HostSet roots_meeting(const Cloud& cloud, const Condition<Symbol>& traits);

}  // namespace berth::placement
