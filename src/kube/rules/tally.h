#pragma once

#include <limits>
#include <span>
#include <vector>

#include "ledger/group_counts.h"
#include "ledger/set_pool.h"

namespace berth::kube {

// One rule's raw points for every node: a few sets with so many points each, or, where that would
// take too many sets, a column. A node starts with none.
class Tally {
 public:
  struct Layer {
    const HostSet* hosts;
    double points;
  };

  // Added to a node, it keeps the node out of the range of the points. The rule must score it 0.
  static constexpr double kIgnored = std::numeric_limits<double>::quiet_NaN();

  // The sets that it borrows must not be taken back while it is in use.
  void reset(SetPool& sets);

  // The set must last as long as the tally is in use.
  void add(const HostSet& hosts, double points);
  // So many points for each one that a node's group counts.
  void add(const GroupCounts& counts, double each);

  bool is_dense() const { return !column_.empty(); }
  bool empty() const { return !is_dense() && layers_.empty() && ladder_.empty(); }
  // Both are empty if it is dense. The ladder is one long run, in order of distance from 0 points
  // and all on one side of it. It is added last, so that every way of adding rounds alike.
  std::span<const Layer> layers() const { return layers_; }
  std::span<const Layer> ladder() const { return ladder_; }
  double points_of(HostId host) const;
  // By host. This makes it dense. A rule whose points differ from node to node may write them here.
  std::span<double> column();

 private:
  // A run is layers that have no host in common. Each run may multiply the cells.
  static constexpr std::size_t kMostRuns = 16;

  void add_levels(const GroupCounts& counts, double each);
  void add_column(std::span<const double> counts, double each);
  void add_group(const HostGroups& groups, GroupId group, double points);
  void add_layer(const HostSet& hosts, double points, bool continues_run);
  void make_dense();

  SetPool* sets_ = nullptr;
  std::vector<Layer> layers_;
  std::vector<Layer> ladder_;
  // The ladder's points once more, as a column and its factor.
  std::pair<std::span<const double>, double> ladder_column_;
  std::size_t runs_ = 0;
  // The layers that further groups of the same division may join.
  std::vector<std::pair<double, HostSet*>> open_;
  std::vector<double> column_;
};

}  // namespace berth::kube
