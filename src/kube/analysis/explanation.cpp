#include "kube/analysis/explanation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "kube/analysis/collision.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {
namespace {

bool was_rejected(const Pod& pod) {
  const Verdict& failure = *pod.failure;
  return pod.phase == Phase::kFailed &&
         (failure.reason.starts_with("OutOf") || failure.message.starts_with("Pod was rejected"));
}

std::size_t count_ahead(const Scenario& scenario, PodId id) {
  const Cluster& cluster = scenario.cluster();
  const auto own = queue_rank(cluster.pod(id));
  std::size_t ahead = 0;
  bool is_earlier = true;
  for (const PodId other : scenario.arrivals().waiting) {
    is_earlier = is_earlier && other != id;
    const auto rank = queue_rank(cluster.pod(other));
    if (cluster.pod(other).spec->gates.empty() && (rank < own || (rank == own && is_earlier))) {
      ++ahead;
    }
  }
  return ahead;
}

std::optional<Explanation::Standing> standing_of(HostId host, const Explanation& explanation) {
  const std::vector<HostId>& ranking = explanation.examination.ranking;
  const ScoreTable& table = explanation.examination.scores;
  if (std::ranges::count(ranking, host) == 0) return std::nullopt;
  const auto total = [&](HostId each) { return table.totals[index(each)]; };
  Explanation::Standing standing;
  standing.rank =
      1 + std::ranges::count_if(ranking, [&](HostId other) { return total(other) > total(host); });
  if (ranking.size() == 1) return standing;

  const HostId rival = ranking[ranking.front() == host ? 1 : 0];
  standing.rival = rival;
  Score widest = 0;
  for (const auto& [plugin, scores] : table.columns) {
    const Score gap =
        (scores[index(host)] - scores[index(rival)]) * (total(host) < total(rival) ? -1 : 1);
    if (gap <= widest || total(host) == total(rival)) continue;
    widest = gap;
    standing.decisive = plugin;
  }
  return standing;
}

}  // namespace

std::optional<HostId> Explanation::node() const {
  if (stopped) return std::nullopt;
  if (current || !examination.decision.fits_now()) return current;
  return examination.decision.host();
}

std::string Explanation::message() const {
  if (node()) return "";
  return stopped ? stopped->message.str() : examination.decision.message();
}

Explanation explain(Scenario& scenario, PodId id) {
  Cluster& cluster = scenario.cluster();
  Explanation result{.pod = id};
  const Pod original = cluster.pod(id);
  for (const Outcome& outcome : scenario.arrivals().settled) {
    if (outcome.pod == id && !outcome.host) result.stopped = outcome;
  }
  if (result.stopped && result.stopped->status == Status::kRefused) return result;
  if (!result.stopped && was_rejected(original)) {
    result.stopped = {id, Status::kRejected, {}, Symbol(original.failure->message)};
  }
  if (!result.stopped && original.node.empty() && !original.is_waiting()) {
    throw InputError(fmt::format("pod {} has no node and will get none: {}", original.full_name(),
                                 original.is_terminating()
                                     ? "it is being deleted"
                                     : fmt::format("its phase is {}", to_string(original.phase))));
  }
  if (!result.stopped && !original.node.empty()) {
    result.current = cluster.find_node(original.node);
    if (!result.current) {
      throw InputError(fmt::format("pod {} is on the node {}, which the input lacks",
                                   original.full_name(), original.node.str()));
    }
  }

  const Cluster::Trial trial(cluster);
  cluster.unbind(id);
  const Pod pod = cluster.pod(id);
  Engine& engine = scenario.engine();
  result.examination = engine.examine(id);
  const Examination& examination = result.examination;
  if (examination.profile == nullptr) return result;

  if (const std::optional<HostId> host = result.node()) {
    result.standing = standing_of(*host, result);
  }
  if (!original.node.empty()) return result;

  result.ahead = count_ahead(scenario, id);
  if (examination.ranking.empty()) {
    result.collision = find_collision(examination.verdicts, pod, engine.view());
    result.fixes = find_fixes(cluster, engine, pod, examination.verdicts);
    // It can preempt as it is, so a higher priority is no cure.
    if (!examination.decision.victims().empty()) {
      std::erase_if(result.fixes, [](const Fix& fix) { return fix.preempts; });
    }
  }
  return result;
}

}  // namespace berth::kube
