#include "openstack/nova/ranking.h"

#include <algorithm>

namespace berth::nova {

Ranking::Ranking(const Scenario& scenario, std::span<const HostId> nodes)
    : scenario_(scenario), nodes_(nodes.begin(), nodes.end()) {
  for (const Weigher* weigher : scenario.config.weighers) {
    Column& column = columns_.emplace_back(Column{weigher, std::vector<double>(nodes.size())});
    for (const HostId node : nodes) {
      column.multipliers.push_back(weigher->multiplier(scenario.host(node), scenario.config));
    }
  }
  for (std::size_t row = 0; row < nodes.size(); ++row) measure(row);
}

void Ranking::measure(std::size_t row) {
  for (Column& column : columns_) {
    const double raw = column.weigher->measure(scenario_.host(nodes_[row]), scenario_.request);
    column.measures[row] =
        column.weigher->scale == Weigher::Scale::kFromZero ? std::max(raw, 0.0) : raw;
  }
}

void Ranking::remeasure(HostId node) { measure(std::ranges::find(nodes_, node) - nodes_.begin()); }

void Ranking::remove(HostId node) {
  const std::size_t row = std::ranges::find(nodes_, node) - nodes_.begin();
  const auto drop = [row](auto& values) {
    values[row] = values.back();
    values.pop_back();
  };
  drop(nodes_);
  for (Column& column : columns_) {
    drop(column.measures);
    drop(column.multipliers);
  }
}

std::pair<double, double> Ranking::Column::range() const {
  double least = measures.front();
  double most = least;
  for (const double value : measures) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return {weigher->scale == Weigher::Scale::kFromZero ? 0 : least, most};
}

std::vector<double> Ranking::weights_by(std::size_t weigher) const {
  // Nova does not weigh a lone node.
  if (nodes_.size() < 2) return {};
  const auto [least, most] = columns_[weigher].range();
  std::vector<double> weights = columns_[weigher].measures;
  const double span = least == most ? 1 : most - least;
  for (double& weight : weights) weight = (weight - least) / span;
  return weights;
}

std::vector<Ranking::Place> Ranking::best(std::size_t most) const {
  std::vector<Place> places(nodes_.size());
  for (std::size_t row = 0; row < places.size(); ++row) places[row].node = nodes_[row];
  for (std::size_t weigher = 0; weigher < columns_.size(); ++weigher) {
    const std::vector<double> weights = weights_by(weigher);
    const std::vector<double>& multipliers = columns_[weigher].multipliers;
    for (std::size_t row = 0; row < weights.size(); ++row) {
      places[row].weight += multipliers[row] * weights[row];
    }
  }
  const auto last = places.begin() + static_cast<std::ptrdiff_t>(std::min(most, places.size()));
  std::ranges::partial_sort(
      places, last, {}, [](const Place& place) { return std::pair(-place.weight, place.node); });
  places.erase(last, places.end());
  return places;
}

}  // namespace berth::nova
