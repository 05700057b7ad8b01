#include "kube/analysis/what_if/growth/simplex.h"

#include <algorithm>
#include <numeric>

namespace berth::kube::what_if {
namespace {

// The dual simplex method. It starts from buying nothing, which is as cheap as can be, and mends
// one broken inequality at a time. So the cost only rises, and is a lower bound at every step.
//
// A row gives one variable as a sum over the others, which are 0, plus its last entry. The last row
// gives the cost.
class Tableau {
 public:
  explicit Tableau(std::span<const double> costs)
      : width_(costs.size()), objective_(costs.begin(), costs.end()), columns_(width_) {
    objective_.push_back(0);
    std::iota(columns_.begin(), columns_.end(), 0);
  }

  // Its slack, counted in nodes of the offer that adds most, must not be negative.
  void add(const Inequality& inequality, double sign) {
    const double unit = std::max(std::ranges::max(inequality.per_node), kTiny);
    std::vector<double>& row = rows_.emplace_back();
    for (const double each : inequality.per_node) row.push_back(sign * each / unit);
    row.resize(width_);
    row.push_back(-sign * inequality.bound / unit);
    variables_.push_back(width_ + variables_.size());
  }

  std::optional<Relaxation> solve() && {
    // Ties could make it go round in a circle. It is then as good as done.
    const std::size_t most_steps = 20 * (rows_.size() + width_);
    for (std::size_t step = 0; step < most_steps; ++step) {
      const auto broken = std::ranges::min_element(
          rows_, {}, [](const std::vector<double>& row) { return row.back(); });
      if (broken == rows_.end() || broken->back() > -kTiny) break;
      const std::optional<std::size_t> column = cheapest_cure(*broken);
      if (!column) return std::nullopt;
      pivot(broken - rows_.begin(), *column);
    }
    Relaxation result{std::vector<double>(width_), objective_.back()};
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (variables_[i] < width_) result.counts[variables_[i]] = std::max(rows_[i].back(), 0.0);
    }
    return result;
  }

 private:
  static constexpr double kTiny = 1e-9;

  std::optional<std::size_t> cheapest_cure(const std::vector<double>& row) const {
    std::optional<std::size_t> best;
    for (std::size_t j = 0; j < width_; ++j) {
      if (row[j] <= kTiny) continue;
      if (!best || objective_[j] * row[*best] < objective_[*best] * row[j]) best = j;
    }
    return best;
  }

  void pivot(std::size_t position, std::size_t column) {
    std::vector<double>& solved = rows_[position];
    const double divisor = solved[column];
    for (double& entry : solved) entry /= -divisor;
    solved[column] = 1 / divisor;
    const auto substitute = [&](std::vector<double>& row) {
      const double factor = std::exchange(row[column], 0);
      if (factor == 0) return;
      for (std::size_t j = 0; j <= width_; ++j) row[j] += factor * solved[j];
    };
    for (std::vector<double>& row : rows_) {
      if (&row != &solved) substitute(row);
    }
    substitute(objective_);
    std::swap(variables_[position], columns_[column]);
  }

  std::size_t width_;
  std::vector<std::vector<double>> rows_;
  std::vector<double> objective_;
  // Which variable each row and each column stands for. The counts come first, then the slacks.
  std::vector<std::size_t> variables_;
  std::vector<std::size_t> columns_;
};

}  // namespace

std::optional<Relaxation> relax(std::span<const double> costs, std::span<const Inequality> needs,
                                std::span<const Inequality> limits) {
  Tableau tableau(costs);
  for (const Inequality& need : needs) tableau.add(need, 1);
  for (const Inequality& limit : limits) tableau.add(limit, -1);
  return std::move(tableau).solve();
}

}  // namespace berth::kube::what_if
