#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ledger/host_set.h"

namespace berth {

enum class GroupId : std::uint32_t { kNone = ~std::uint32_t{0} };

constexpr std::size_t index(GroupId group) { return static_cast<std::size_t>(group); }

// Hosts divided into groups, such as zones. A host is in one group at most.
// Only large groups keep a bitset, so a group per host costs memory in proportion to the hosts.
class HostGroups {
 public:
  explicit HostGroups(std::size_t width) : group_of_(width, GroupId::kNone), grouped_(width) {}

  GroupId add_group();
  void assign(HostId host, GroupId group);

  // One more than the highest group. Some may be empty.
  std::size_t size() const { return groups_.size(); }
  GroupId group_of(HostId host) const { return group_of_[index(host)]; }
  // The hosts that are in some group.
  const HostSet& grouped() const { return grouped_; }
  std::span<const HostId> members(GroupId group) const { return groups_[index(group)].members; }
  // The members as a set, or null where going through members() is the quicker way.
  const HostSet* as_set(GroupId group) const {
    const HostSet& set = groups_[index(group)].set;
    return set.width() != 0 ? &set : nullptr;
  }
  // Whether no group has two members.
  bool all_single() const { return shared_groups_ == 0; }
  // How often a host has joined or left a group that has other members.
  std::size_t regroupings() const { return regroupings_; }

  void add_members(GroupId group, HostSet& hosts) const;
  void remove_members(GroupId group, HostSet& hosts) const;
  // How many groups have a member in the set.
  std::size_t count_groups(const HostSet& hosts) const;

 private:
  struct Group {
    std::vector<HostId> members;
    HostSet set;
  };

  std::vector<Group> groups_;
  // The member of each group that has just one: a column small enough to stay in the cache.
  std::vector<std::optional<HostId>> sole_;
  std::vector<GroupId> group_of_;
  HostSet grouped_;
  std::size_t shared_groups_ = 0;
  std::size_t regroupings_ = 0;
};

}  // namespace berth
