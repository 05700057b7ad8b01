#pragma once

#include <optional>
#include <random>
#include <span>
#include <vector>

#include "openstack/nova/scenario.h"
#include "openstack/nova/weigher.h"

namespace berth::nova {

// The weights of a set of nodes. Each weight is relative to the best and worst of the set, so any
// change may move them all: the measures are kept in columns, and only the sums are redone.
class Ranking {
 public:
  struct Place {
    HostId node;
    double weight;
  };

  // The scenario must outlive it.
  Ranking(const Scenario& scenario, std::span<const HostId> nodes);

  // After the node has changed in the scenario.
  void remeasure(HostId node);
  void remove(HostId node);

  // The best, at most so many. Of equals, the one that comes first in the input.
  std::vector<Place> best(std::size_t most) const;
  // The best, unless `host_subset_size` or `shuffle_best_same_weighed_hosts` leave it to chance.
  std::optional<HostId> pick(std::mt19937_64& random) const;
  // From 0 to 1, for each node in the order given, while none has been removed.
  std::vector<double> weights_by(std::size_t weigher) const;

 private:
  struct Column {
    const Weigher* weigher;
    std::vector<double> measures;
    std::vector<double> multipliers;  // Empty until the measures differ.
    double least = 0;                 // The measure that weighs 0,
    double most = 0;                  // and the one that weighs 1.

    void find_range();
    bool is_bound(double measure) const { return measure == least || measure == most; }
    double weight(std::size_t row) const { return (measures[row] - least) / (most - least); }
  };

  double measure(const Column& column, HostId node) const;
  void find_multipliers(Column& column) const;
  std::size_t row_of(HostId node) const;
  bool has_weight(const Column& column) const;

  const Scenario& scenario_;
  std::vector<HostId> nodes_;
  std::vector<Column> columns_;
};

}  // namespace berth::nova
