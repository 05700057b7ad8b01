#include "ledger/group_counts.h"

#include <algorithm>
#include <limits>

namespace berth {

void GroupCounts::add(HostId host, std::int64_t change) {
  const GroupId group = groups_->group_of(host);
  if (group == GroupId::kNone || change == 0) return;
  const auto entry = counts_.try_emplace(group, 0).first;
  const std::int64_t before = entry->second;
  entry->second += change;
  if (entry->second == 0) counts_.erase(entry);

  if (!is_stale()) return move(group, before, before + change);
  // Going through one entry costs about as much as eight words of a set.
  const std::size_t few = 4 + groups_->grouped().words().size() / 8;
  if (!by_host_.regroupings && counts_.size() > few) rebuild();
}

void GroupCounts::rebuild() const {
  by_host_ = {.regroupings = groups_->regroupings()};
  for (const auto& [group, count] : counts_) move(group, 0, count);
}

void GroupCounts::move(GroupId group, std::int64_t from, std::int64_t to) const {
  const auto write = [this](GroupId which, std::int64_t count) {
    for (const HostId host : groups_->members(which)) {
      by_host_.column[index(host)] = static_cast<double>(count);
    }
  };
  if (by_host_.has_levels) move_between_levels(group, from, to);
  if (!by_host_.column.empty()) return write(group, to);
  const std::size_t width = groups_->grouped().width();
  if (by_host_.levels.size() < kManyLevels && counts_.size() < width / 4) return;
  by_host_.column.resize(width);
  for (const auto& [counted, count] : counts_) write(counted, count);
}

void GroupCounts::move_between_levels(GroupId group, std::int64_t from, std::int64_t to) const {
  // Enough for a workload that fills nodes of the usual 110 pods.
  constexpr std::size_t kMostLevels = 128;
  std::vector<Level>& levels = by_host_.levels;
  if (to != 0) {
    auto level = std::ranges::lower_bound(levels, to, {}, &Level::count);
    if (level == levels.end() || level->count != to) {
      level = levels.insert(level, {to, 0, HostSet(groups_->grouped().width())});
    }
    ++level->groups;
    groups_->add_members(group, level->hosts);
  }
  if (from != 0) {
    const auto level = std::ranges::lower_bound(levels, from, {}, &Level::count);
    groups_->remove_members(group, level->hosts);
    if (--level->groups == 0) levels.erase(level);
  }
  if (levels.size() <= kMostLevels) return;
  by_host_.has_levels = false;
  levels.clear();
}

std::int64_t GroupCounts::of(GroupId group) const {
  const auto found = counts_.find(group);
  return found != counts_.end() ? found->second : 0;
}

std::int64_t GroupCounts::least(std::size_t among) const {
  std::int64_t least =
      counts_.empty() || counts_.size() < among ? 0 : std::numeric_limits<std::int64_t>::max();
  if (!levels().empty()) return std::min(least, levels().front().count);
  for (const auto& [group, count] : counts_) least = std::min(least, count);
  return least;
}

void GroupCounts::remove_above(std::int64_t limit, HostSet& hosts) const {
  for (const Level& level : levels()) {
    if (level.count > limit) hosts -= level.hosts;
  }
  if (!levels().empty()) return;
  for (const auto& [group, count] : counts_) {
    if (count > limit) groups_->remove_members(group, hosts);
  }
}

void GroupCounts::add_above(std::int64_t limit, HostSet& hosts) const {
  for (const Level& level : levels()) {
    if (level.count > limit) hosts |= level.hosts;
  }
  if (!levels().empty()) return;
  for (const auto& [group, count] : counts_) {
    if (count > limit) groups_->add_members(group, hosts);
  }
}

}  // namespace berth
