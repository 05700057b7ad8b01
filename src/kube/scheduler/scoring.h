#pragma once

#include <array>
#include <optional>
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
  };
  // Nodes to which every rule gives the same points.
  struct Cell {
    HostSet* hosts;
    std::array<double, kMostScorers> points{};
    Score bonus = 0;
  };

  void collect(const Profile& profile, const Pod& pod, const HostSet& feasible, bool silent_too);
  bool divide(const HostSet& feasible);
  void merge_equal_cells();
  HostId best_by_cells(const Pod& pod, ScoreColumn& column);
  HostId best_by_nodes(const Pod& pod, const HostSet& feasible, const ScoreColumn& column);
  void add_scores(Voice& voice, const Pod& pod, const HostSet& feasible,
                  std::vector<Score>& scores);

  View& view_;
  std::array<Voice, kMostScorers> voices_;
  std::size_t speaking_ = 0;
  std::vector<Cell> cells_;
  std::vector<Score> bonuses_;
};

}  // namespace berth::kube
