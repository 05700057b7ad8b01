#include "openstack/nova/ranking.h"

#include <algorithm>
#include <utility>

namespace berth::nova {

Ranking::Ranking(const Scenario& scenario, std::span<const HostId> nodes)
    : scenario_(scenario), nodes_(nodes.begin(), nodes.end()) {
  for (const Weigher* weigher : scenario.config.weighers) {
    Column& column = columns_.emplace_back(Column{weigher});
    column.measures.reserve(nodes.size());
    for (const HostId node : nodes) column.measures.push_back(measure(column, node));
    column.find_range();
    find_multipliers(column);
  }
}

double Ranking::measure(const Column& column, HostId node) const {
  // Nova does not weigh a lone node, so it may lack a metric.
  if (nodes_.size() < 2) return 0;
  const double raw =
      column.weigher->measure(scenario_.host(node), scenario_.request, scenario_.config);
  return column.weigher->scale == Weigher::Scale::kFromZero ? std::max(raw, 0.0) : raw;
}

void Ranking::find_multipliers(Column& column) const {
  if (!has_weight(column) || !column.multipliers.empty()) return;
  column.multipliers.reserve(nodes_.size());
  for (const HostId node : nodes_) {
    column.multipliers.push_back(
        column.weigher->multiplier(scenario_.host(node), scenario_.config));
  }
}

std::size_t Ranking::row_of(HostId node) const {
  return std::ranges::find(nodes_, node) - nodes_.begin();
}

void Ranking::Column::find_range() {
  if (measures.empty()) return;
  double lowest = measures.front();
  double highest = lowest;
  for (const double value : measures) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  least = weigher->scale == Weigher::Scale::kFromZero ? 0 : lowest;
  most = highest;
}

void Ranking::remeasure(HostId node) {
  const std::size_t row = row_of(node);
  for (Column& column : columns_) {
    const double now = measure(column, node);
    const double before = std::exchange(column.measures[row], now);
    if (now == before) continue;
    if (column.is_bound(before) || now < column.least || now > column.most) column.find_range();
    find_multipliers(column);
  }
}

void Ranking::remove(HostId node) {
  const std::size_t row = row_of(node);
  const auto drop = [row](auto& values) {
    values[row] = values.back();
    values.pop_back();
  };
  drop(nodes_);
  for (Column& column : columns_) {
    const bool may_narrow = column.least < column.most && column.is_bound(column.measures[row]);
    drop(column.measures);
    if (!column.multipliers.empty()) drop(column.multipliers);
    if (may_narrow) column.find_range();
  }
}

// If not, the weigher gives every node 0.
bool Ranking::has_weight(const Column& column) const {
  return nodes_.size() > 1 && column.least < column.most;
}

std::vector<double> Ranking::weights_by(std::size_t weigher) const {
  // Nova does not weigh a lone node.
  if (nodes_.size() < 2) return {};
  const Column& column = columns_[weigher];
  std::vector<double> weights(nodes_.size());
  if (!has_weight(column)) return weights;
  for (std::size_t row = 0; row < weights.size(); ++row) weights[row] = column.weight(row);
  return weights;
}

std::vector<Ranking::Place> Ranking::best(std::size_t most) const {
  std::vector<Place> places(nodes_.size());
  for (std::size_t row = 0; row < places.size(); ++row) places[row].node = nodes_[row];
  for (const Column& column : columns_) {
    if (!has_weight(column)) continue;
    for (std::size_t row = 0; row < places.size(); ++row) {
      places[row].weight += column.multipliers[row] * column.weight(row);
    }
  }
  const auto last = places.begin() + static_cast<std::ptrdiff_t>(std::min(most, places.size()));
  std::ranges::partial_sort(
      places, last, {}, [](const Place& place) { return std::pair(-place.weight, place.node); });
  places.erase(last, places.end());
  return places;
}

std::optional<HostId> Ranking::pick(std::mt19937_64& random) const {
  const bool shuffles = scenario_.config.shuffle_best_same_weighed_hosts;
  auto choices = static_cast<std::size_t>(scenario_.config.host_subset_size);
  const std::vector<Place> places = best(shuffles ? SIZE_MAX : choices);
  if (places.empty()) return std::nullopt;
  // To draw from the first few of a shuffled tie is to draw from all of it.
  const std::size_t tied = std::ranges::count(places, places.front().weight, &Place::weight);
  choices = std::clamp(choices, tied, places.size());
  return places[std::uniform_int_distribution<std::size_t>(0, choices - 1)(random)].node;
}

}  // namespace berth::nova
