#include "kube/scheduler/scoring.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <bit>

namespace berth::kube {

HostId Scoring::best(const Profile& profile, const Pod& pod, const HostSet& feasible,
                     ScoreColumn& column) {
  const SetPool::Loan loan(view_.sets());
  collect(profile, pod, feasible, /*silent_too=*/false);
  if (speaking_ == 0) return column.best_of(feasible, -1)->host;
  return divide(feasible) && award(pod, feasible) ? best_by_cells(column)
                                                  : best_by_nodes(pod, feasible, column);
}

// A rule that gives no node any points gives them all the same score, which decides nothing.
void Scoring::collect(const Profile& profile, const Pod& pod, const HostSet& feasible,
                      bool silent_too) {
  speaking_ = 0;
  for (const Profile::Scorer& scorer : profile.point_scorers()) {
    Voice& voice = voices_[speaking_];
    voice.tally.reset(view_.sets());
    if (scorer.rule->score(pod, view_, feasible, voice.tally) &&
        (silent_too || !voice.tally.empty())) {
      voice.scorer = &scorer;
      voice.range = {};
      ++speaking_;
    }
  }
}

// Cuts the feasible nodes along every layer. Returns false if that makes too many cells.
bool Scoring::divide(const HostSet& feasible) {
  cells_.assign(1, {&view_.sets().copy(feasible)});
  HostSet* spare = &view_.sets().any();
  // The cells that the present run of layers has not reached come first.
  std::size_t unreached = 0;
  for (std::size_t voice = 0; voice < speaking_; ++voice) {
    if (voices_[voice].tally.is_dense()) return false;
    for (const auto& [hosts, points, continues_run] : voices_[voice].tally.layers()) {
      if (!continues_run) unreached = cells_.size();
      // A layer that has none of the nodes, or all, cuts no cell.
      if (unreached > 2 && !feasible.intersects(*hosts)) continue;
      if (unreached > 2 && !continues_run && covers(*hosts, feasible)) {
        for (Cell& cell : cells_) cell.points[voice] += points;
        continue;
      }
      for (std::size_t i = unreached; i-- > 0;) {
        if (!cells_[i].hosts->intersects(*hosts)) continue;
        if (cells_[i].hosts->split(*hosts, *spare)) {
          if (has_most_cells()) return false;
          cells_.push_back(cells_[i]);
          cells_.back().hosts = std::exchange(spare, &view_.sets().any());
          cells_.back().points[voice] += points;
        } else {
          std::swap(cells_[i].hosts, spare);
          cells_[i].points[voice] += points;
          std::swap(cells_[i], cells_[--unreached]);
        }
      }
    }
  }
  return true;
}

// Turns each cell's points into its bonus. Returns false if a ladder makes too many cells.
bool Scoring::award(const Pod& pod, const HostSet& feasible) {
  for (std::size_t i = 0; i < speaking_; ++i) {
    Voice& voice = voices_[i];
    if (!voice.tally.ladder().empty()) {
      find_steps(i, feasible);
      if (!award_by_steps(i, pod)) return false;
    } else if (cells_.size() > 1) {
      for (const Cell& cell : cells_) voice.range.include(cell.points[i]);
      for (Cell& cell : cells_) cell.bonus += voice.score(pod, cell.points[i]);
    }
  }
  return true;
}

// Lays out the voice's ladder, and finds each cell's reach on it and so the range of the points.
void Scoring::find_steps(std::size_t voice, const HostSet& feasible) {
  const std::span<const Tally::Layer> ladder = voices_[voice].tally.ladder();
  steps_.assign(ladder.size() + 1, {0, &feasible});
  for (std::size_t i = ladder.size(); i > 0; --i) {
    steps_[i].points = ladder[i - 1].points;
    steps_[i - 1].up_to = &(view_.sets().copy(*steps_[i].up_to) -= *ladder[i - 1].hosts);
  }
  reaches_.clear();
  for (const Cell& cell : cells_) {
    const auto lowest = std::ranges::partition_point(
        steps_, [&](const Step& step) { return !step.up_to->intersects(*cell.hosts); });
    const auto highest = std::partition_point(
        lowest, steps_.end(), [&](const Step& step) { return !covers(*step.up_to, *cell.hosts); });
    reaches_.emplace_back(lowest, highest + 1);
    voices_[voice].range.include(cell.points[voice] + lowest->points);
    voices_[voice].range.include(cell.points[voice] + highest->points);
  }
}

// Cuts a cell only between steps whose scores differ, which beside large points are few.
bool Scoring::award_by_steps(std::size_t voice, const Pod& pod) {
  for (std::size_t i = 0; i < reaches_.size(); ++i) {
    const auto score_on = [&](const Step& step) {
      return voices_[voice].score(pod, cells_[i].points[voice] + step.points);
    };
    const Score top = score_on(reaches_[i].back());
    auto step = reaches_[i].begin();
    for (Score score = score_on(*step); score != top; score = score_on(*step)) {
      step = std::partition_point(step + 1, reaches_[i].end() - 1,
                                  [&](const Step& next) { return score_on(next) == score; });
      const HostSet& under = *std::prev(step)->up_to;
      if (!cells_[i].hosts->intersects(under)) continue;
      if (has_most_cells()) return false;
      cells_.push_back({&view_.sets().any(), cells_[i].points, cells_[i].bonus + score});
      cells_[i].hosts->split(under, *cells_.back().hosts);
    }
    cells_[i].bonus += top;
  }
  return true;
}

// Each cell costs passes over a whole set, so with fewer nodes to a cell they are scored singly.
bool Scoring::has_most_cells() const {
  constexpr std::size_t kNodesPerCell = 8;
  return cells_.size() >= std::clamp<std::size_t>(view_.sets().room() / kNodesPerCell, 48, 1024);
}

bool Scoring::covers(const HostSet& whole, const HostSet& part) const {
  const SetPool::Loan loan(view_.sets());
  return (view_.sets().copy(part) -= whole).empty();
}

// Normalising makes many different points one score, and a union is cheaper than a search.
void Scoring::merge_equal_cells() {
  auto kept = cells_.begin();
  for (const Cell& cell : cells_) {
    const auto equal = std::ranges::find(cells_.begin(), kept, cell.bonus, &Cell::bonus);
    if (equal == kept) {
      *kept++ = cell;
    } else {
      *equal->hosts |= *cell.hosts;
    }
  }
  cells_.erase(kept, cells_.end());
}

HostId Scoring::best_by_cells(ScoreColumn& column) {
  merge_equal_cells();
  // With the best bonus first, most other cells are ruled out at the top of the column's tree.
  std::swap(cells_.front(), *std::ranges::max_element(cells_, {}, &Cell::bonus));
  HostId best{};
  Score best_total = -1;
  for (const Cell& cell : cells_) {
    const auto found = column.best_of(*cell.hosts, std::max(best_total - cell.bonus - 1, -1));
    if (found && (found->score + cell.bonus > best_total || found->host < best)) {
      best = found->host;
      best_total = found->score + cell.bonus;
    }
  }
  return best;
}

HostId Scoring::best_by_nodes(const Pod& pod, const HostSet& feasible, const ScoreColumn& column) {
  bonuses_.assign(feasible.room(), 0);
  for (std::size_t i = 0; i < speaking_; ++i) add_scores(voices_[i], pod, feasible, bonuses_);
  HostId best{};
  Score best_total = -1;
  for (const HostId host : feasible) {
    if (const Score total = column[host] + bonuses_[index(host)]; total > best_total) {
      best = host;
      best_total = total;
    }
  }
  return best;
}

void Scoring::add_scores(Voice& voice, const Pod& pod, const HostSet& feasible,
                         std::vector<Score>& scores) {
  const std::span<const double> points = voice.tally.column();
  for (const HostId host : feasible) voice.range.include(points[index(host)]);
  // Many nodes have the same points.
  std::array<std::pair<double, Score>, 512> known;
  known.fill({Tally::kIgnored, 0});
  for (const HostId host : feasible) {
    const double own = points[index(host)];
    auto& [seen, score] = known[absl::HashOf(std::bit_cast<std::uint64_t>(own)) % known.size()];
    if (seen != own) {
      seen = own;
      score = voice.score(pod, own);
    }
    scores[index(host)] += score;
  }
}

ScoreTable Scoring::table(const Profile& profile, const Pod& pod, const HostSet& feasible) {
  const SetPool::Loan loan(view_.sets());
  const std::size_t room = feasible.room();
  ScoreTable table{.totals = std::vector<Score>(room)};
  const auto new_column = [&](Plugin plugin) -> std::vector<Score>& {
    return table.columns.emplace_back(ScoreTable::Column{plugin, std::vector<Score>(room)}).scores;
  };
  for (const auto& [plugin, rule, weight] : profile.ledger_scorers()) {
    rule->add_scores(pod.footprint(), view_.cluster().ledger(), {room}, weight,
                     new_column(plugin).data());
  }
  collect(profile, pod, feasible, /*silent_too=*/true);
  for (std::size_t i = 0; i < speaking_; ++i) {
    add_scores(voices_[i], pod, feasible, new_column(voices_[i].scorer->plugin));
  }
  std::ranges::sort(table.columns, {}, &ScoreTable::Column::plugin);
  for (const ScoreTable::Column& column : table.columns) {
    for (const HostId host : feasible) table.totals[index(host)] += column.scores[index(host)];
  }
  return table;
}

}  // namespace berth::kube
