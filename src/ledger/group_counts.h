#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "ledger/host_groups.h"

namespace berth {

// How many of something each group of hosts has. Only the groups that have any take memory.
class GroupCounts {
 public:
  // The hosts whose group has one particular count, which is not 0.
  struct Level {
    std::int32_t count;
    std::int32_t groups;
    HostSet hosts;
  };

  // The groups must outlive this, and a group that has a count must keep its members.
  explicit GroupCounts(const HostGroups& groups) : groups_(&groups) {}

  // A host outside every group counts for nothing.
  void add(HostId host, std::int32_t change);

  const HostGroups& groups() const { return *groups_; }
  std::int32_t on(HostId host) const;
  // The groups whose count is not 0.
  const absl::flat_hash_map<GroupId, std::int32_t>& counts() const { return counts_; }
  bool empty() const { return counts_.empty(); }
  // The least count, given that so many groups take part.
  std::int32_t least(std::size_t among) const;

  // The same counts as sets, the least first. They are kept only where that is the quicker way to
  // go through them: for many groups of one host each.
  bool has_levels() const { return has_levels_; }
  const std::vector<Level>& levels() const { return levels_; }

  // These take out, or put in, the hosts whose group has a count, and one above the limit.
  void remove_above(std::int32_t limit, HostSet& hosts) const;
  void add_above(std::int32_t limit, HostSet& hosts) const;

 private:
  void move(GroupId group, std::int32_t from, std::int32_t to);

  const HostGroups* groups_;
  absl::flat_hash_map<GroupId, std::int32_t> counts_;
  std::vector<Level> levels_;
  bool has_levels_ = false;
};

}  // namespace berth
