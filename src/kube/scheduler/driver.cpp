#include "kube/scheduler/driver.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/intern.h"
#include "kube/admission/claims.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/kubelet.h"
#include "kube/admission/replicator.h"
#include "kube/admission/startup.h"
#include "kube/cluster/budgets.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

bool carry_out(Cluster& cluster, Engine& engine, Decision& decision) {
  if (!commit(cluster, engine, decision.plan)) return false;
  for (const Placement& placement : decision.plan.placements()) {
    const Pod& pod = cluster.pod(placement.pod);
    if (!pod.spec->mounts.empty()) provision_shared_claims(cluster, pod);
  }
  return true;
}

// Of a pod that has found no node. Its claim may have devices where the pod cannot run.
bool frees_own_claim(Cluster& cluster, Engine& engine, PodId id) {
  const auto claims = find_claims(cluster.catalog(), cluster.pod(id)).claims;
  if (std::ranges::none_of(claims, [](const auto* each) { return each->allocation.has_value(); })) {
    return false;
  }
  const std::shared_ptr<const Failure> failure = engine.decide(id).failure;
  if (!failure) return false;
  for (const Reservation& release : failure->releases) apply(cluster, release);
  return !failure->releases.empty();
}

class Batch {
 public:
  Batch(Cluster& cluster, Engine& engine, const Ask& ask,
        const std::function<void(std::size_t)>& progress)
      : cluster_(cluster), engine_(engine), ask_(ask), progress_(progress) {}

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
    std::erase_if(outcomes_, [](const Outcome& outcome) { return outcome.pod == kMoved; });
    return std::move(outcomes_);
  }

 private:
  // In place of the pod, in an outcome that a later one has replaced.
  static constexpr PodId kMoved{~std::uint32_t{0}};

  struct Attempt {
    Outcome outcome;
    Changes retry_on = kAnyChange;
  };
  // A pod without a node, and how things stood when it was last tried.
  struct Parked {
    std::size_t row;
    Changes retry_on;
    std::size_t placed;
    std::size_t evicted;
  };

  void place(PodId id) {
    constexpr std::size_t kReportEvery = 1024;
    auto [outcome, retry_on] = attempt(id);
    if (outcomes_.emplace_back(std::move(outcome)).status == Status::kUnschedulable) {
      parked_.push_back({outcomes_.size() - 1, retry_on, placed_, evicted_});
    }
    if (progress_ && outcomes_.size() % kReportEvery == 0) progress_(outcomes_.size());
  }

  // Like kube-scheduler, it may find that its victims were too few, and then looks again.
  Attempt attempt(PodId id) {
    Outcome outcome{id};
    while (true) {
      Decision decision = engine_.decide(id, ask_);
      for (const PodId victim : decision.victims()) {
        preempt(victim);
        outcome.victims.push_back(victim);
      }
      if (carry_out(cluster_, engine_, decision)) {
        outcome.status = Status::kScheduled;
        outcome.host = decision.host();
        ++placed_;
        hand_to_kubelet(cluster_, engine_, outcome);
        return {std::move(outcome)};
      }
      if (!decision.failure) return {std::move(outcome)};
      for (const Reservation& release : decision.failure->releases) apply(cluster_, release);
      if (!decision.failure->releases.empty()) ++evicted_;
      if (!decision.victims().empty() || !decision.failure->releases.empty()) continue;
      outcome.status = decision.failure->status;
      outcome.message = words_for(decision.failure);
      return {std::move(outcome), decision.failure->retry_on};
    }
  }

  // Thousands of replicas may share one failure.
  Symbol words_for(const std::shared_ptr<const Failure>& failure) {
    if (ask_.otherwise == Ask::Otherwise::kGiveUp) return {};
    if (worded_at_ != cluster_.revision() && !worded_.empty()) worded_.clear();
    worded_at_ = cluster_.revision();
    Symbol& words = worded_[failure];
    if (words.empty()) words = Symbol(message_of(*failure));
    return words;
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
      const Changes since = (parked.evicted != evicted_ ? kRoomFreed | kDevicesChanged : 0) |
                            (parked.placed != placed_ ? kPodArrived : 0);
      const bool has_new_volume =
          provision_selected_claims(cluster_, cluster_.pod(outcomes_[parked.row].pod));
      if ((since & parked.retry_on) == 0 && !has_new_volume) return false;
      parked.placed = placed_;
      parked.evicted = evicted_;
      Outcome outcome = attempt(outcomes_[parked.row].pod).outcome;
      if (!outcome.host && outcome.status != Status::kRejected) return false;
      outcomes_[parked.row].pod = kMoved;
      outcomes_.push_back(std::move(outcome));
      return true;
    });
    return placed_ != placed_before;
  }

  Cluster& cluster_;
  Engine& engine_;
  const Ask& ask_;
  const std::function<void(std::size_t)>& progress_;
  std::vector<Outcome> outcomes_;
  std::vector<Parked> parked_;
  std::multimap<Priority, PodId, std::greater<>> replacements_;
  std::map<std::shared_ptr<const Failure>, Symbol> worded_;
  std::uint64_t worded_at_ = 0;
  std::size_t placed_ = 0;
  std::size_t evicted_ = 0;
};

}  // namespace

std::pair<std::int64_t, Timestamp> queue_rank(const Pod& pod) {
  return {-static_cast<std::int64_t>(pod.priority),
          pod.created.value_or(Timestamp{std::numeric_limits<std::int64_t>::max()})};
}

void hand_to_kubelet(Cluster& cluster, Engine& engine, Outcome& outcome) {
  const Pod& pod = cluster.pod(outcome.pod);
  if (std::optional<Verdict> rejection = check_os(pod, cluster.node(*outcome.host))) {
    rejection->message.insert(0, "Pod was rejected: ");
    outcome.status = Status::kRejected;
    outcome.host.reset();
    outcome.message = Symbol(rejection->message);
    release_claims(cluster, pod, /*is_gone=*/true);
    cluster.update(outcome.pod, [&](Pod& failed) {
      failed.phase = Phase::kFailed;
      failed.failure = intern(std::move(*rejection));
    });
  } else if (may_not_start(cluster, pod)) {
    outcome.message = Symbol(why_not_start(engine.view(), outcome.pod, *outcome.host).value_or(""));
  }
}

std::optional<HostId> place(Cluster& cluster, Engine& engine, PodId id, Ask ask) {
  ask.otherwise = Ask::Otherwise::kGiveUp;
  do {
    Decision decision = engine.decide(id, ask);
    if (carry_out(cluster, engine, decision)) return decision.host();
  } while (ask.within == nullptr && frees_own_claim(cluster, engine, id));
  return std::nullopt;
}

bool place_on(Cluster& cluster, Engine& engine, PodId id, HostId host) {
  HostSet only(cluster.ledger().width());
  only.insert(host);
  return place(cluster, engine, id, {.within = &only, .scores = false}).has_value();
}

std::vector<Outcome> schedule(Cluster& cluster, Engine& engine, std::vector<PodId> waiting,
                              const Ask& ask, const std::function<void(std::size_t)>& progress) {
  return Batch(cluster, engine, ask, progress).run(std::move(waiting));
}

}  // namespace berth::kube
