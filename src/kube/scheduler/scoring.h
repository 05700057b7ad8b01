#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <vector>

#include "kube/scheduler/profile.h"
#include "ledger/score_column.h"

namespace berth::kube {

// One node's weighted scores, in the order of the registry.
struct ScoredNode {
  HostId host;
  Score total = 0;
  std::vector<std::pair<const Plugin*, Score>> scores;

  bool operator==(const ScoredNode&) const = default;
};

// Each rule's weighted score for each node that fits, by host.
struct ScoreTable {
  struct Column {
    const Plugin* plugin;
    std::vector<Score> scores;
  };

  // In the order of the registry. A rule that has nothing to say about the pod is left out.
  std::vector<Column> columns;
  std::vector<Score> totals;

  ScoredNode of(HostId host) const;
};

// Adds up the scoring rules, over nodes that fit. Of nodes with equal totals, the first is best.
//
// A rule gives its points to a few sets of nodes. Those cut the nodes that fit into cells, within
// which every such rule gives the same score: the cell's bonus. The best node of a cell is then the
// one with the best ledger score, which the column's tree finds without looking at them all.
//
// Say zone a gets 30 points from one rule, and the nodes with an image get 5 from another. There
// are four cells: a with the image, a without, elsewhere with, elsewhere without. Four searches
// decide.
//
// Where nodes hold 0, 1, ... 40 replicas, a rule gives 41 different points: a ladder. Beside large
// points for the zone, steps 0 to 12 may all come to a score of 100, and 13 to 40 to 99. So a
// ladder cuts a cell only where the score changes, here in two.
//
// Points that differ from node to node are a column, and cut no cell. The range of each block's
// points then bounds its scores, and only the nodes that could win are scored.
class Scoring {
 public:
  explicit Scoring(View& view) : view_(view) {}

  // `column` has the scores that come from the ledger. There must be a feasible node.
  HostId best(const Profile& profile, const Pod& pod, const HostSet& feasible, ScoreColumn& column);
  // The same, for the best few and with their scores.
  std::vector<ScoredNode> best_few(const Profile& profile, const Pod& pod, const HostSet& feasible,
                                   ScoreColumn& column, std::size_t count);
  // The plain way: every node, every rule, and nothing cached.
  ScoreTable table(const Profile& profile, const Pod& pod, const HostSet& feasible);

 private:
  // A rule that has given points.
  struct RulePoints {
    const Profile::Scorer* scorer = nullptr;
    Tally tally;
    PointRange range;
    // If the tally is dense.
    std::span<const double> column;

    Score score(const Pod& pod, double points) const {
      return scorer->weight * scorer->plugin->rule->normalise(pod, points, range);
    }
  };
  // Nodes to which every rule gives the same points, its ladder apart.
  struct Cell {
    HostSet* hosts;
    absl::InlinedVector<double, 4> points;
    Score bonus = 0;
  };
  // The points on one step of a ladder, and the feasible nodes on that step or under it.
  struct Step {
    double points;
    const HostSet* up_to;
  };

  void collect(const Profile& profile, const Pod& pod, const HostSet& feasible, bool silent_too);
  bool divide(const HostSet& feasible);
  bool normalise(const Pod& pod, const HostSet& feasible);
  void find_steps(std::size_t which, const HostSet& feasible);
  bool normalise_by_steps(std::size_t which, const Pod& pod);
  bool has_most_cells() const;
  void merge_equal_cells();
  void bound_blocks(RulePoints& given, const Pod& pod, const HostSet& feasible);
  void prepare(const Pod& pod, const HostSet& feasible);
  HostId best_of_cells(const Pod& pod, ScoreColumn& column);
  HostId best_by_tree(ScoreColumn& column);
  HostId best_by_blocks(const Pod& pod, const ScoreColumn& column) const;
  ScoredNode scores_of(const Profile& profile, const Pod& pod, HostId host) const;
  void add_scores(RulePoints& given, const Pod& pod, const HostSet& feasible,
                  std::vector<Score>& scores);

  View& view_;
  // Only the first `active_` count. The others keep their memory for the next pod.
  std::vector<RulePoints> points_;
  std::size_t active_ = 0;
  std::vector<Cell> cells_;
  std::vector<Step> steps_;
  // For each cell, from the lowest step that has one of its nodes to the highest.
  std::vector<std::span<const Step>> steps_of_cells_;
  // For each block, the most that the dense rules give any of its nodes. Empty if there are none.
  std::vector<Score> ceilings_;
  std::vector<PointRange> ranges_;
};

}  // namespace berth::kube
