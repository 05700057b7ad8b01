#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "ledger/host_groups.h"

namespace berth {

// How many of something each group of hosts has. Only the groups that have any take memory.
class GroupCounts {
 public:
  // The hosts whose group has one particular count, which is not 0.
  struct Level {
    std::int64_t count;
    std::size_t groups;
    HostSet hosts;
  };
  // With this many levels, there is a column too.
  static constexpr std::size_t kManyLevels = 6;

  // The groups must outlive this. A group's last member may leave it only while its count is 0.
  explicit GroupCounts(const HostGroups& groups) : groups_(&groups) {}

  // A host outside every group counts for nothing.
  void add(HostId host, std::int64_t change);

  const HostGroups& groups() const { return *groups_; }
  std::int64_t of(GroupId group) const;
  std::int64_t on(HostId host) const { return of(groups_->group_of(host)); }
  // The groups whose count is not 0.
  const absl::flat_hash_map<GroupId, std::int64_t>& counts() const { return counts_; }
  bool empty() const { return counts_.empty(); }
  // The least count, given that so many groups take part.
  std::int64_t least(std::size_t among) const;

  // The same counts in two more forms. Each is kept only where it is quicker to go through than the
  // groups are, and is empty otherwise. The levels come in order of count; the column is by host.
  std::span<const Level> levels() const { return by_host().levels; }
  std::span<const double> column() const { return by_host().column; }

  // These take out, or put in, the hosts whose group has a count that is above the limit and not 0.
  void remove_above(std::int64_t limit, HostSet& hosts) const;
  void add_above(std::int64_t limit, HostSet& hosts) const;

 private:
  struct ByHost {
    // HostGroups::regroupings() when this was built. Unset while few groups have a count.
    std::optional<std::size_t> regroupings;
    bool has_levels = true;
    std::vector<Level> levels;
    std::vector<double> column;
  };

  bool is_stale() const { return by_host_.regroupings != groups_->regroupings(); }
  const ByHost& by_host() const {
    if (by_host_.regroupings && is_stale()) rebuild();
    return by_host_;
  }
  void rebuild() const;
  void move(GroupId group, std::int64_t from, std::int64_t to) const;
  void move_between_levels(GroupId group, std::int64_t from, std::int64_t to) const;

  const HostGroups* groups_;
  absl::flat_hash_map<GroupId, std::int64_t> counts_;
  // It follows the counts at once, and changes to the groups when it is next read.
  mutable ByHost by_host_;
};

}  // namespace berth
