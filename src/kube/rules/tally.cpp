#include "kube/rules/tally.h"

#include <algorithm>

#include "ledger/kernels.h"

namespace berth::kube {

void Tally::reset(SetPool& sets) {
  sets_ = &sets;
  layers_.clear();
  ladder_.clear();
  runs_ = 0;
  column_.clear();
}

void Tally::add(const HostSet& hosts, double points) {
  if (points == 0) return;
  if (!is_dense() && runs_ < kMostRuns) return add_layer(hosts, points, false);
  if (!is_dense()) make_dense();
  for (const HostId host : hosts) column_[index(host)] += points;
}

void Tally::add(const GroupCounts& counts, double each) {
  if (counts.empty() || each == 0) return;
  const bool has_levels = !counts.levels().empty();
  if (!counts.column().empty() && (is_dense() || !has_levels || !ladder_.empty())) {
    return add_column(counts.column(), each);
  }
  if (has_levels) return add_levels(counts, each);
  open_.clear();
  for (const auto& [group, count] : counts.counts()) {
    add_group(counts.groups(), group, static_cast<double>(count) * each);
  }
}

void Tally::add_levels(const GroupCounts& counts, double each) {
  const std::span<const GroupCounts::Level> levels = counts.levels();
  const bool is_ladder = levels.size() >= GroupCounts::kManyLevels &&
                         (levels.front().count > 0 || levels.back().count < 0);
  const std::size_t before = layers_.size();
  for (const GroupCounts::Level& level : levels) {
    const double points = static_cast<double>(level.count) * each;
    if (is_ladder) {
      ladder_.push_back({&level.hosts, points});
    } else if (layers_.size() > before) {
      add_layer(level.hosts, points, /*continues_run=*/true);
    } else {
      add(level.hosts, points);
    }
  }
  if (!is_ladder) return;
  if (levels.back().count < 0) std::ranges::reverse(ladder_);
  ladder_column_ = {counts.column(), each};
}

void Tally::add_column(std::span<const double> counts, double each) {
  kernels().add_points(column(), counts.data(), each);
}

void Tally::add_group(const HostGroups& groups, GroupId group, double points) {
  if (points == 0) return;
  if (!is_dense()) {
    for (const auto& [open_points, hosts] : open_) {
      if (open_points == points) return groups.add_members(group, *hosts);
    }
    if (runs_ + open_.size() < kMostRuns) {
      HostSet& hosts = sets_->empty();
      groups.add_members(group, hosts);
      open_.emplace_back(points, &hosts);
      return add_layer(hosts, points, /*continues_run=*/open_.size() > 1);
    }
    make_dense();
  }
  for (const HostId host : groups.members(group)) column_[index(host)] += points;
}

void Tally::add_layer(const HostSet& hosts, double points, bool continues_run) {
  layers_.push_back({&hosts, points});
  if (!continues_run) ++runs_;
}

void Tally::make_dense() {
  column_.assign(sets_->width(), 0);
  for (const Layer& layer : layers_) {
    for (const HostId host : *layer.hosts) column_[index(host)] += layer.points;
  }
  layers_.clear();
  if (!ladder_.empty()) add_column(ladder_column_.first, ladder_column_.second);
  ladder_.clear();
}

double Tally::points_of(HostId host) const {
  if (is_dense()) return column_[index(host)];
  double points = 0;
  for (const std::vector<Layer>* layers : {&layers_, &ladder_}) {
    for (const Layer& layer : *layers) points += layer.hosts->contains(host) ? layer.points : 0;
  }
  return points;
}

std::span<double> Tally::column() {
  if (!is_dense()) make_dense();
  return column_;
}

}  // namespace berth::kube
