#include "kube/scheduler/batch.h"

#include <algorithm>
#include <limits>
#include <map>

#include "kube/admission/replicator.h"
#include "kube/cluster/budgets.h"

namespace berth::kube {
namespace {

class Batch {
 public:
  Batch(Cluster& cluster, Engine& engine, const std::function<void(std::size_t)>& progress)
      : cluster_(cluster), engine_(engine), progress_(progress) {}

  std::vector<Outcome> run(std::vector<PodId> waiting) {
    const auto rank = [&](PodId id) { return queue_rank(cluster_.pod(id)); };
    if (!std::ranges::is_sorted(waiting, {}, rank)) std::ranges::stable_sort(waiting, {}, rank);
    outcomes_.reserve(waiting.size());
    for (const PodId id : waiting) {
      place_replacements(cluster_.pod(id).priority);
      place(id);
    }
    do {
      place_replacements(std::nullopt);
    } while (retry());
    std::erase_if(outcomes_, [](const Outcome& outcome) { return outcome.pod == Cluster::kNoPod; });
    return std::move(outcomes_);
  }

 private:
  // A pod without a node, and how things stood when it was last tried.
  struct Parked {
    std::size_t row;
    bool wants_company;
    std::size_t placed;
    std::size_t evicted;
  };

  void place(PodId id) {
    constexpr std::size_t kReportEvery = 1024;
    Decision decision;
    const Outcome& outcome = outcomes_.emplace_back(attempt(id, decision));
    if (outcome.status == Status::kUnschedulable) {
      const bool wants_company =
          decision.has_cause(Cause::kPodAffinity) || decision.has_cause(Cause::kSpreadSkew);
      parked_.push_back({outcomes_.size() - 1, wants_company, placed_, evicted_});
    }
    if (progress_ && outcomes_.size() % kReportEvery == 0) progress_(outcomes_.size());
  }

  // Like kube-scheduler, it may find that its victims were too few, and then looks again.
  Outcome attempt(PodId id, Decision& decision) {
    Outcome outcome{id};
    do {
      decision = engine_.decide(cluster_.pod(id));
      for (const PodId victim : decision.victims) preempt(victim);
      outcome.victims.insert(outcome.victims.end(), decision.victims.begin(),
                             decision.victims.end());
    } while (decision.host && !commit(cluster_, engine_, id, decision) &&
             !decision.victims.empty());
    outcome.host = cluster_.host_of(id);
    outcome.status = decision.host && !outcome.host ? Status::kUnschedulable : decision.status;
    if (outcome.host) {
      ++placed_;
    } else {
      outcome.message = decision.message;
    }
    return outcome;
  }

  void preempt(PodId victim) {
    spend_budgets(cluster_, cluster_.pod(victim));
    ++evicted_;
    if (evict(cluster_, victim)) replacements_.emplace(cluster_.pod(victim).priority, victim);
  }

  // Those of a priority above the one given.
  void place_replacements(std::optional<Priority> above) {
    while (!replacements_.empty() && (!above || replacements_.begin()->first > *above)) {
      place(replacements_.extract(replacements_.begin()).mapped());
    }
  }

  // Returns whether any pod found a node. Its outcome moves to the end.
  bool retry() {
    const std::size_t placed_before = placed_;
    std::erase_if(parked_, [&](Parked& parked) {
      if (parked.evicted == evicted_ && (!parked.wants_company || parked.placed == placed_)) {
        return false;
      }
      parked.placed = placed_;
      parked.evicted = evicted_;
      Decision decision;
      Outcome outcome = attempt(outcomes_[parked.row].pod, decision);
      if (!outcome.host) return false;
      outcomes_[parked.row].pod = Cluster::kNoPod;
      outcomes_.push_back(std::move(outcome));
      return true;
    });
    return placed_ != placed_before;
  }

  Cluster& cluster_;
  Engine& engine_;
  const std::function<void(std::size_t)>& progress_;
  std::vector<Outcome> outcomes_;
  std::vector<Parked> parked_;
  std::multimap<Priority, PodId, std::greater<>> replacements_;
  std::size_t placed_ = 0;
  std::size_t evicted_ = 0;
};

}  // namespace

std::pair<std::int64_t, Timestamp> queue_rank(const Pod& pod) {
  return {-static_cast<std::int64_t>(pod.priority),
          pod.created.value_or(Timestamp{std::numeric_limits<std::int64_t>::max()})};
}

std::vector<Outcome> schedule(Cluster& cluster, Engine& engine, std::vector<PodId> waiting,
                              const std::function<void(std::size_t)>& progress) {
  return Batch(cluster, engine, progress).run(std::move(waiting));
}

}  // namespace berth::kube
