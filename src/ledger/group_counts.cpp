#include "ledger/group_counts.h"

#include <algorithm>
#include <limits>

namespace berth {

void GroupCounts::add(HostId host, std::int32_t change) {
  const GroupId group = groups_->group_of(host);
  if (group == GroupId::kNone) return;
  const auto entry = counts_.try_emplace(group, 0).first;
  const std::int32_t before = entry->second;
  entry->second += change;
  if (entry->second == 0) counts_.erase(entry);

  if (has_levels_) return move(group, before, before + change);
  // Going through one entry costs about as much as eight words of a set.
  if (counts_.size() > 2 + groups_->grouped().words().size() / 8 && groups_->all_single()) {
    has_levels_ = true;
    for (const auto& [counted, count] : counts_) move(counted, 0, count);
  }
}

void GroupCounts::move(GroupId group, std::int32_t from, std::int32_t to) {
  if (to != 0) {
    auto level = std::ranges::lower_bound(levels_, to, {}, &Level::count);
    if (level == levels_.end() || level->count != to) {
      level = levels_.insert(level, {to, 0, HostSet(groups_->grouped().width())});
    }
    ++level->groups;
    groups_->add_members(group, level->hosts);
  }
  if (from != 0) {
    const auto level = std::ranges::lower_bound(levels_, from, {}, &Level::count);
    groups_->remove_members(group, level->hosts);
    if (--level->groups == 0) levels_.erase(level);
  }
}

std::int32_t GroupCounts::on(HostId host) const {
  const auto found = counts_.find(groups_->group_of(host));
  return found != counts_.end() ? found->second : 0;
}

std::int32_t GroupCounts::least(std::size_t among) const {
  std::int32_t least =
      counts_.empty() || counts_.size() < among ? 0 : std::numeric_limits<std::int32_t>::max();
  if (has_levels_) {
    if (!levels_.empty()) least = std::min(least, levels_.front().count);
  } else {
    for (const auto& [group, count] : counts_) least = std::min(least, count);
  }
  return least;
}

void GroupCounts::remove_above(std::int32_t limit, HostSet& hosts) const {
  if (has_levels_) {
    for (const Level& level : levels_) {
      if (level.count > limit) hosts -= level.hosts;
    }
    return;
  }
  for (const auto& [group, count] : counts_) {
    if (count > limit) groups_->remove_members(group, hosts);
  }
}

void GroupCounts::add_above(std::int32_t limit, HostSet& hosts) const {
  if (has_levels_) {
    for (const Level& level : levels_) {
      if (level.count > limit) hosts |= level.hosts;
    }
    return;
  }
  for (const auto& [group, count] : counts_) {
    if (count > limit) groups_->add_members(group, hosts);
  }
}

}  // namespace berth
