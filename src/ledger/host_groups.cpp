#include "ledger/host_groups.h"

#include <algorithm>

namespace berth {

GroupId HostGroups::add_group() {
  groups_.emplace_back();
  sole_.emplace_back();
  return static_cast<GroupId>(groups_.size() - 1);
}

void HostGroups::assign(HostId host, GroupId group) {
  GroupId& current = group_of_[index(host)];
  if (current == group) return;
  const auto update_sole = [&] {
    const std::span<const HostId> now = members(current);
    sole_[index(current)] = now.size() == 1 ? std::optional(now.front()) : std::nullopt;
  };
  if (current != GroupId::kNone) {
    Group& old = groups_[index(current)];
    std::erase(old.members, host);
    if (old.members.size() == 1) --shared_groups_;
    if (!old.members.empty()) ++regroupings_;
    if (old.set.width() != 0) old.set.erase(host);
    update_sole();
  }
  current = group;
  grouped_.set(host, group != GroupId::kNone);
  if (group == GroupId::kNone) return;

  Group& joined = groups_[index(group)];
  joined.members.push_back(host);
  update_sole();
  if (joined.members.size() == 2) ++shared_groups_;
  if (joined.members.size() > 1) ++regroupings_;
  if (joined.set.width() != 0) {
    joined.set.insert(host);
  } else if (joined.members.size() > 1 + grouped_.words().size() / 8) {
    joined.set.resize(grouped_.width());
    for (const HostId member : joined.members) joined.set.insert(member);
  }
}

void HostGroups::add_members(GroupId group, HostSet& hosts) const {
  if (const std::optional<HostId> sole = sole_[index(group)]) {
    hosts.insert(*sole);
  } else if (const HostSet* set = as_set(group)) {
    hosts |= *set;
  } else {
    for (const HostId host : members(group)) hosts.insert(host);
  }
}

void HostGroups::remove_members(GroupId group, HostSet& hosts) const {
  if (const std::optional<HostId> sole = sole_[index(group)]) {
    hosts.erase(*sole);
  } else if (const HostSet* set = as_set(group)) {
    hosts -= *set;
  } else {
    for (const HostId host : members(group)) hosts.erase(host);
  }
}

std::size_t HostGroups::count_groups(const HostSet& hosts) const {
  if (all_single()) return (hosts & grouped_).size();
  return std::ranges::count_if(groups_, [&](const Group& group) {
    if (group.set.width() != 0) return group.set.intersects(hosts);
    return std::ranges::any_of(group.members, [&](HostId host) { return hosts.contains(host); });
  });
}

}  // namespace berth
