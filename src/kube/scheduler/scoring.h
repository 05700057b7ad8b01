#pragma once

#include <array>
#include <span>
#include <vector>

#include "kube/scheduler/profile.h"
#include "ledger/score_column.h"

namespace berth::kube {

// Each rule's weighted score for each node that fits, by host.
struct ScoreTable {
  struct Column {
    Plugin plugin;
    std::vector<Score> scores;
  };

  // In the order of the plugins. A rule that has nothing to say about the pod is left out.
  std::vector<Column> columns;
  std::vector<Score> totals;
};

// Adds up the scoring rules, over nodes that fit. Of nodes with equal totals, the first is best.
class Scoring {
 public:
  explicit Scoring(View& view) : view_(view) {}

  // `column` has the scores that come from the ledger. There must be a feasible node.
  HostId best(const Profile& profile, const Pod& pod, const HostSet& feasible, ScoreColumn& column);
  // The plain way: every node, every rule, and nothing cached.
  ScoreTable table(const Profile& profile, const Pod& pod, const HostSet& feasible);

 private:
  static constexpr std::size_t kMostScorers = 8;

  // A rule that has given points.
  struct Voice {
    const Profile::Scorer* scorer = nullptr;
    Tally tally;
    PointRange range;

    Score score(const Pod& pod, double points) const {
      return scorer->weight * scorer->rule->normalise(pod, points, range);
    }
  };
  // Nodes to which every rule gives the same points, its ladder apart.
  struct Cell {
    HostSet* hosts;
    std::array<double, kMostScorers> points{};
    Score bonus = 0;
  };
  // The points on one step of a ladder, and the feasible nodes on that step or under it.
  struct Step {
    double points;
    const HostSet* up_to;
  };

  void collect(const Profile& profile, const Pod& pod, const HostSet& feasible, bool silent_too);
  bool divide(const HostSet& feasible);
  bool award(const Pod& pod, const HostSet& feasible);
  void find_steps(std::size_t voice, const HostSet& feasible);
  bool award_by_steps(std::size_t voice, const Pod& pod);
  bool has_most_cells() const;
  bool covers(const HostSet& whole, const HostSet& part) const;
  void merge_equal_cells();
  HostId best_by_cells(ScoreColumn& column);
  HostId best_by_nodes(const Pod& pod, const HostSet& feasible, const ScoreColumn& column);
  void add_scores(Voice& voice, const Pod& pod, const HostSet& feasible,
                  std::vector<Score>& scores);

  View& view_;
  std::array<Voice, kMostScorers> voices_;
  std::size_t speaking_ = 0;
  std::vector<Cell> cells_;
  std::vector<Step> steps_;
  // For each cell, from the lowest step that has one of its nodes to the highest.
  std::vector<std::span<const Step>> reaches_;
  std::vector<Score> bonuses_;
};

}  // namespace berth::kube
