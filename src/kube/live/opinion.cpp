#include "kube/live/opinion.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace berth::kube {
namespace {

// As kube-scheduler's numFeasibleNodesToFind: it stops looking once so many nodes fit.
std::int64_t sample_size(std::int64_t nodes, std::int64_t percentage) {
  constexpr std::int64_t kLeastNodes = 100;
  if (percentage == 0) percentage = std::max<std::int64_t>(5, 50 - nodes / 125);
  return std::max(kLeastNodes, nodes * percentage / 100);
}

// Scores are scaled to the sample, so only a node that is behind by no rule is sure to beat the
// host.
bool may_be_best_of_sample(const Examination& examination, HostId host, std::int64_t sample) {
  const ScoreTable& table = examination.scores;
  const auto beats = [&](HostId other) {
    return table.totals[index(other)] > table.totals[index(host)] &&
           std::ranges::all_of(table.columns, [&](const ScoreTable::Column& column) {
             return column.scores[index(other)] >= column.scores[index(host)];
           });
  };
  const std::int64_t unseen = std::ssize(examination.ranking) - sample;
  return unseen > 0 && std::ranges::count_if(examination.ranking, beats) <= unseen;
}

Opinion on_lesser_node(const Cluster& cluster, const ScoreTable& table, HostId host, HostId best) {
  const auto lead = [&](const ScoreTable::Column& column) {
    return column.scores[index(best)] - column.scores[index(host)];
  };
  return {Opinion::Kind::kDiffers,
          std::string(std::ranges::max_element(table.columns, {}, lead)->plugin->name()),
          fmt::format("It went to {}, which scores {}. berth chooses {}, which scores {}.",
                      cluster.node(host).name.str(), table.totals[index(host)],
                      cluster.node(best).name.str(), table.totals[index(best)])};
}

Opinion on_unfit_node(const Examination& examination, HostId host, const Symbol& node) {
  const std::vector<Reason> reasons = examination.verdicts.reasons_for(host);
  return {Opinion::Kind::kRefuses,
          reasons.empty() ? "" : std::string(reasons.front().plugin->name()),
          fmt::format("It went to {}, which berth refuses: {}", node.str(),
                      reasons.empty() ? examination.decision.message() : reasons.front().text())};
}

}  // namespace

std::string_view to_string(Opinion::Kind kind) {
  constexpr std::array kNames{"agrees", "sampled", "differs", "refuses", "places", "unknown"};
  return kNames[static_cast<std::size_t>(kind)];
}

Opinion opinion_of(const Cluster& cluster, const Examination& examination, const Symbol& node,
                   std::int64_t percentage) {
  using enum Opinion::Kind;
  const Decision& decision = examination.decision;
  if (examination.profile == nullptr || decision.status() == Status::kUnsupported) {
    return {kUnknown, "", decision.message()};
  }
  if (node.empty()) {
    if (!decision.fits_now()) return {};
    return {kPlaces, "",
            fmt::format("It was left waiting. berth places it on {}.",
                        cluster.node(*decision.host()).name.str())};
  }
  const std::optional<HostId> host = cluster.find_node(node);
  if (!host) return {kUnknown, "", "The books have no node " + node.str() + "."};
  if (!decision.host() || !examination.verdicts.feasible.contains(*host)) {
    return on_unfit_node(examination, *host, node);
  }
  const std::vector<Score>& totals = examination.scores.totals;
  if (totals[index(*host)] >= totals[index(*decision.host())]) return {};
  Opinion opinion = on_lesser_node(cluster, examination.scores, *host, *decision.host());
  const auto nodes = static_cast<std::int64_t>(cluster.node_count());
  if (may_be_best_of_sample(examination, *host, sample_size(nodes, percentage))) {
    opinion.kind = kSampled;
  }
  return opinion;
}

}  // namespace berth::kube
