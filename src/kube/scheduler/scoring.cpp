#include "kube/scheduler/scoring.h"

#include <algorithm>
#include <bit>

namespace berth::kube {

ScoredNode ScoreTable::of(HostId host) const {
  ScoredNode node{host, totals[index(host)]};
  for (const auto& [plugin, scores] : columns) {
    node.scores.emplace_back(plugin, scores[index(host)]);
  }
  return node;
}

HostId Scoring::best(const Profile& profile, const Pod& pod, const HostSet& feasible,
                     ScoreColumn& column) {
  const SetPool::Loan loan(view_.sets());
  collect(profile, pod, feasible, /*silent_too=*/false);
  if (active_ == 0) return column.best_of(feasible, -1)->host;
  prepare(pod, feasible);
  return best_of_cells(pod, column);
}

std::vector<ScoredNode> Scoring::best_few(const Profile& profile, const Pod& pod,
                                          const HostSet& feasible, ScoreColumn& column,
                                          std::size_t count) {
  const SetPool::Loan loan(view_.sets());
  collect(profile, pod, feasible, /*silent_too=*/true);
  prepare(pod, feasible);
  std::vector<ScoredNode> found;
  for (std::size_t left = std::min(count, feasible.size()); left > 0; --left) {
    const HostId host = best_of_cells(pod, column);
    found.push_back(scores_of(profile, pod, host));
    for (const Cell& cell : cells_) cell.hosts->erase(host);
  }
  return found;
}

// Gives each cell its bonus, and each block its ceiling. Where there would be too many cells, all
// points become columns.
void Scoring::prepare(const Pod& pod, const HostSet& feasible) {
  const std::span<RulePoints> active = std::span(points_).first(active_);
  while (!divide(feasible) || !normalise(pod, feasible)) {
    for (RulePoints& given : active) given.tally.column();
  }
  merge_equal_cells();
  ceilings_.clear();
  for (RulePoints& given : active) {
    given.column = given.tally.is_dense() ? given.tally.column() : std::span<double>();
    if (!given.column.empty()) bound_blocks(given, pod, feasible);
  }
}

// The score moves one way only, so a block's highest is at one end of the range of its points.
void Scoring::bound_blocks(RulePoints& given, const Pod& pod, const HostSet& feasible) {
  const std::span<const std::uint64_t> words = feasible.words();
  ranges_.resize(words.size());
  ceilings_.resize(words.size());
  kernels().block_ranges(words, given.column.data(), ranges_.data());
  given.range = {};
  for (const PointRange& range : ranges_) {
    given.range = {std::min(given.range.least, range.least),
                   std::max(given.range.most, range.most)};
  }
  const bool rises = !given.range.empty() &&
                     given.score(pod, given.range.most) > given.score(pod, given.range.least);
  for (std::size_t block = 0; block < words.size(); ++block) {
    const PointRange& range = ranges_[block];
    if (words[block] == 0) continue;
    // The range passes over the ignored nodes, which score least.
    ceilings_[block] += given.score(pod, range.empty() ? Tally::kIgnored
                                         : rises       ? range.most
                                                       : range.least);
  }
}

ScoredNode Scoring::scores_of(const Profile& profile, const Pod& pod, HostId host) const {
  ScoredNode node{host};
  for (const auto& [plugin, weight] : profile.ledger_scorers()) {
    std::array<Score, kBlock> scores{};
    plugin->rule->add_scores(pod.footprint(), view_.cluster().ledger(), {1, &host}, weight,
                             scores.data());
    node.scores.emplace_back(plugin, scores[0]);
  }
  for (const RulePoints& given : std::span(points_).first(active_)) {
    node.scores.emplace_back(given.scorer->plugin, given.score(pod, given.tally.points_of(host)));
  }
  std::ranges::sort(node.scores, {}, [](const auto& each) { return each.first->position; });
  for (const auto& [plugin, score] : node.scores) node.total += score;
  return node;
}

// A rule that gives no node any points gives them all the same score, which decides nothing.
void Scoring::collect(const Profile& profile, const Pod& pod, const HostSet& feasible,
                      bool silent_too) {
  active_ = 0;
  points_.resize(std::max(points_.size(), profile.point_scorers().size()));
  for (const Profile::Scorer& scorer : profile.point_scorers()) {
    RulePoints& given = points_[active_];
    given.tally.reset(view_.sets());
    if (scorer.plugin->rule->score(pod, view_, feasible, given.tally) &&
        (silent_too || !given.tally.empty())) {
      given.scorer = &scorer;
      given.range = {};
      ++active_;
    }
  }
}

// Cuts the feasible nodes along every layer. Returns false if that makes too many cells.
bool Scoring::divide(const HostSet& feasible) {
  cells_.assign(1, {&view_.sets().copy(feasible)});
  cells_.front().points.resize(active_);
  HostSet* spare = &view_.sets().any();
  for (std::size_t which = 0; which < active_; ++which) {
    for (const auto& [hosts, points] : points_[which].tally.layers()) {
      for (std::size_t i = cells_.size(); i-- > 0;) {
        if (!cells_[i].hosts->intersects(*hosts)) continue;
        if (cells_[i].hosts->split(*hosts, *spare)) {
          if (has_most_cells()) return false;
          cells_.push_back(cells_[i]);
          cells_.back().hosts = std::exchange(spare, &view_.sets().any());
          cells_.back().points[which] += points;
        } else {
          std::swap(cells_[i].hosts, spare);
          cells_[i].points[which] += points;
        }
      }
    }
  }
  return true;
}

// Turns each cell's points into its bonus. Returns false if a ladder makes too many cells.
bool Scoring::normalise(const Pod& pod, const HostSet& feasible) {
  for (std::size_t i = 0; i < active_; ++i) {
    RulePoints& given = points_[i];
    if (given.tally.is_dense()) continue;
    if (!given.tally.ladder().empty()) {
      find_steps(i, feasible);
      if (!normalise_by_steps(i, pod)) return false;
    } else {
      for (const Cell& cell : cells_) given.range.include(cell.points[i]);
      for (Cell& cell : cells_) cell.bonus += given.score(pod, cell.points[i]);
    }
  }
  return true;
}

// Lays out one rule's ladder, and finds each cell's steps on it and so the range of the points.
void Scoring::find_steps(std::size_t which, const HostSet& feasible) {
  const std::span<const Tally::Layer> ladder = points_[which].tally.ladder();
  steps_.assign(ladder.size() + 1, {0, &feasible});
  for (std::size_t i = ladder.size(); i > 0; --i) {
    steps_[i].points = ladder[i - 1].points;
    HostSet& under = view_.sets().copy(*steps_[i].up_to);
    under -= *ladder[i - 1].hosts;
    steps_[i - 1].up_to = &under;
  }
  steps_of_cells_.clear();
  for (const Cell& cell : cells_) {
    const auto lowest = std::ranges::partition_point(
        steps_, [&](const Step& step) { return !step.up_to->intersects(*cell.hosts); });
    const auto highest = std::partition_point(
        lowest, steps_.end(), [&](const Step& step) { return !step.up_to->includes(*cell.hosts); });
    steps_of_cells_.emplace_back(lowest, highest + 1);
    points_[which].range.include(cell.points[which] + lowest->points);
    points_[which].range.include(cell.points[which] + highest->points);
  }
}

// Cuts a cell only between steps whose scores differ, which beside large points are few.
bool Scoring::normalise_by_steps(std::size_t which, const Pod& pod) {
  for (std::size_t i = 0; i < steps_of_cells_.size(); ++i) {
    const auto score_on = [&](const Step& step) {
      return points_[which].score(pod, cells_[i].points[which] + step.points);
    };
    const Score top = score_on(steps_of_cells_[i].back());
    auto step = steps_of_cells_[i].begin();
    for (Score score = score_on(*step); score != top; score = score_on(*step)) {
      step = std::partition_point(step + 1, steps_of_cells_[i].end() - 1,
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
  return cells_.size() >= std::clamp<std::size_t>(view_.sets().width() / kNodesPerCell, 48, 1024);
}

// Normalising makes many different points one score, and a union is cheaper than a search. Cells
// with 997, 1,000 and 1,003 points score 99, 99 and 100, so two searches do for the three.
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

HostId Scoring::best_of_cells(const Pod& pod, ScoreColumn& column) {
  return ceilings_.empty() ? best_by_tree(column) : best_by_blocks(pod, column);
}

HostId Scoring::best_by_tree(ScoreColumn& column) {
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

HostId Scoring::best_by_blocks(const Pod& pod, const ScoreColumn& column) const {
  HostId best{};
  Score best_total = -1;
  const auto would_win = [&](Score total, HostId host) {
    return total > best_total || (total == best_total && host < best);
  };
  const auto search = [&](const Cell& cell, std::size_t block) {
    const Score most_added = cell.bonus + ceilings_[block];
    std::uint64_t open = cell.hosts->words()[block];
    if (open != 0) open &= column.block_above(block, best_total - most_added - 1);
    for (; open != 0; open &= open - 1) {
      const HostId host = host_at(block * kBlock + std::countr_zero(open));
      if (!would_win(column[host] + most_added, host)) continue;
      Score total = column[host] + cell.bonus;
      for (const RulePoints& given : std::span(points_).first(active_)) {
        if (!given.column.empty()) total += given.score(pod, given.column[index(host)]);
      }
      if (would_win(total, host)) std::tie(best, best_total) = std::pair(host, total);
    }
  };
  // A good total at the start rules out most nodes.
  const auto likeliest = std::ranges::max_element(ceilings_) - ceilings_.begin();
  for (const Cell& cell : cells_) search(cell, static_cast<std::size_t>(likeliest));
  for (const Cell& cell : cells_) {
    for (std::size_t block = 0; block < ceilings_.size(); ++block) search(cell, block);
  }
  return best;
}

void Scoring::add_scores(RulePoints& given, const Pod& pod, const HostSet& feasible,
                         std::vector<Score>& scores) {
  const std::span<const double> points = given.tally.column();
  for (const HostId host : feasible) given.range.include(points[index(host)]);
  for (const HostId host : feasible) scores[index(host)] += given.score(pod, points[index(host)]);
}

ScoreTable Scoring::table(const Profile& profile, const Pod& pod, const HostSet& feasible) {
  const SetPool::Loan loan(view_.sets());
  const std::size_t width = feasible.width();
  ScoreTable table{.totals = std::vector<Score>(width)};
  const auto new_column = [&](const Plugin* plugin) -> std::vector<Score>& {
    return table.columns.emplace_back(ScoreTable::Column{plugin, std::vector<Score>(width)}).scores;
  };
  for (const auto& [plugin, weight] : profile.ledger_scorers()) {
    plugin->rule->add_scores(pod.footprint(), view_.cluster().ledger(), {width}, weight,
                             new_column(plugin).data());
  }
  collect(profile, pod, feasible, /*silent_too=*/true);
  for (std::size_t i = 0; i < active_; ++i) {
    add_scores(points_[i], pod, feasible, new_column(points_[i].scorer->plugin));
  }
  std::ranges::sort(table.columns, {}, [](const auto& each) { return each.plugin->position; });
  for (const ScoreTable::Column& column : table.columns) {
    for (const HostId host : feasible) table.totals[index(host)] += column.scores[index(host)];
  }
  return table;
}

}  // namespace berth::kube
