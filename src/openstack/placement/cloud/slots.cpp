#include "openstack/placement/cloud/slots.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::placement {
namespace {

// Adds the whole tree of each root among them.
HostSet with_their_trees(const Cloud& cloud, HostSet hosts) {
  if (cloud.roots() == cloud.providers()) return hosts;
  for (const HostId root : (hosts & cloud.roots())) {
    for (const HostId below : cloud.tree(root)) hosts.insert(below);
  }
  return hosts;
}

HostSet tree_of(const Cloud& cloud, const Uuid& provider) {
  HostSet hosts = cloud.nobody();
  if (const std::optional<HostId> host = cloud.find(provider)) {
    for (const HostId member : cloud.tree(*host)) hosts.insert(member);
  }
  return hosts;
}

}  // namespace

std::vector<Slot> slots_of(const Query& query) {
  std::vector<Slot> slots;
  for (const Group& group : query.groups) {
    if (group.suffix.empty()) {
      for (const auto& wanted : group.resources) slots.push_back({&group, {wanted}, false});
    } else {
      slots.push_back({&group, group.resources});
    }
  }
  return slots;
}

HostSet having_any(const Cloud& cloud, const std::set<Symbol>& traits) {
  HostSet hosts = cloud.nobody();
  for (const Symbol& trait : traits) hosts |= cloud.with_trait(trait);
  return hosts;
}

HostSet having_any(const Cloud& cloud, const std::set<Uuid>& aggregates) {
  HostSet hosts = cloud.nobody();
  for (const Uuid& aggregate : aggregates) hosts |= cloud.members(aggregate);
  return hosts;
}

HostSet roots_meeting(const Cloud& cloud, const Condition<Symbol>& traits) {
  return (cloud.roots() & having_required(cloud, traits)) - having_any(cloud, traits.forbidden);
}

std::vector<Requirement> requirements_of(const Cloud& cloud, const Slot& slot) {
  const Group& group = *slot.group;
  // For the unsuffixed group, a root's aggregates count for its whole tree.
  const auto reach = [&](HostSet members) {
    return slot.whole ? std::move(members) : with_their_trees(cloud, std::move(members));
  };
  std::vector<Requirement> all;
  if (group.in_tree) {
    all.push_back(
        {fmt::format("in the tree of {}", group.in_tree->str()), tree_of(cloud, *group.in_tree)});
  }
  for (const auto& [name, amount] : slot.resources) {
    all.push_back({"an inventory of " + name.str(), cloud.with_inventory(name)});
  }
  if (!group.aggregates.required.empty()) {
    std::string text;
    for (const std::set<Uuid>& choice : group.aggregates.required) {
      text += (text.empty() ? "member of " : " and ") + describe_any(choice);
    }
    all.push_back({text, reach(having_required(cloud, group.aggregates))});
  }
  for (const Uuid& aggregate : group.aggregates.forbidden) {
    all.push_back({fmt::format("not a member of {}", aggregate.str()),
                   cloud.providers() - reach(cloud.members(aggregate))});
  }
  for (const std::set<Symbol>& choice : group.traits.required) {
    if (slot.whole) all.push_back({"trait " + describe_any(choice), having_any(cloud, choice)});
  }
  for (const Symbol& trait : group.traits.forbidden) {
    all.push_back({"no trait " + trait.str(), cloud.providers() - cloud.with_trait(trait)});
  }
  for (const auto& [name, amount] : slot.resources) {
    all.push_back({fmt::format("{} {} free", amount, name.str()), cloud.providers()});
    cloud.keep_fitting(name, amount, all.back().met);
  }
  return all;
}

HostSet eligible_for(const Cloud& cloud, const Slot& slot) {
  HostSet hosts = cloud.providers();
  for (const Requirement& requirement : requirements_of(cloud, slot)) hosts &= requirement.met;
  return hosts;
}

bool allows(const Provider& provider, const Resources& resources) {
  return std::ranges::all_of(resources, [&](const auto& wanted) {
    return provider.inventories.at(wanted.first).allows(wanted.second);
  });
}

}  // namespace berth::placement
