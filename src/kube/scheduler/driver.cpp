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
#include "kube/scheduler/groups/gang_decision.h"
#include "kube/scheduler/groups/gang_search.h"

namespace berth::kube {
namespace {

bool carry_out(Cluster& cluster, Engine& engine, Plan& plan) {
  if (!commit(cluster, engine, plan)) return false;
  for (const Placement& placement : plan.placements()) {
    const Pod& pod = cluster.pod(placement.pod);
    if (!pod.spec->mounts.empty()) provision_shared_claims(cluster, pod);
  }
  return true;
}

// A pod may find no node because its claim has devices where it cannot run. Frees such a claim, and
// returns whether there was one.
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

// The pods of a large backlog take turns, so what they share has left the processor's caches.
void prefetch(const Pod& pod) {
  const char* const spec = reinterpret_cast<const char*>(&*pod.spec);
  for (std::size_t at = 0; at < sizeof(PodSpec); at += 64) __builtin_prefetch(spec + at);
  __builtin_prefetch(&*pod.labels);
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
    for (std::size_t i = 0; i < waiting.size(); ++i) {
      if (i + 2 < waiting.size()) prefetch(cluster_.pod(waiting[i + 2]));
      place_replacements(cluster_.pod(waiting[i]).priority);
      place(waiting[i]);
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
    if (cluster_.pod(id).spec->group.empty()) return place_alone(id);
    const Pod& pod = cluster_.pod(id);
    if (decided_early_.erase(id) != 0 || !pod.is_waiting()) return;
    if (depends_on_group(cluster_, pod) && !engine_.screen(pod)) place_group(pod.group_id());
    if (decided_early_.erase(id) == 0) place_alone(id);
  }

  void place_alone(PodId id) {
    auto [outcome, retry_on] = attempt(id);
    const bool is_parked = outcome.status == Status::kUnschedulable;
    add(std::move(outcome));
    if (is_parked) parked_.push_back({outcomes_.size() - 1, retry_on, placed_, evicted_});
  }

  // A member may be decided again with the others, and then its earlier outcome goes.
  void add(Outcome outcome) {
    constexpr std::size_t kReportEvery = 1024;
    if (!cluster_.pod(outcome.pod).spec->group.empty()) {
      if (const auto earlier = waiting_rows_.extract(outcome.pod)) {
        outcomes_[earlier.mapped()].pod = kMoved;
      }
      if (!outcome.host) waiting_rows_[outcome.pod] = outcomes_.size();
    }
    outcomes_.push_back(std::move(outcome));
    if (progress_ && outcomes_.size() % kReportEvery == 0) progress_(outcomes_.size());
  }

  // Members that are left over once the group needs them no more have their own turns. A retry that
  // fails leaves the outcomes as they are.
  void place_group(const Name& group, bool is_retry = false) {
    for (bool has_placed = false;;) {
      const Gang gang = gather_gang(engine_, group);
      if (gang.whole.waiting.empty()) return;
      if (has_placed && !depends_on_group(cluster_, cluster_.pod(gang.whole.waiting.front()))) {
        break;
      }
      GangDecision decision = decide_gang(cluster_, engine_, gang, ask_);
      if (start(gang, decision)) {
        if (decision.plan.placements().size() == gang.whole.waiting.size()) return;
        has_placed = true;
      } else if (!decision.failure || !frees_idle_claims(gang, decision)) {
        if (!is_retry || has_placed) leave_waiting(gang, decision);
        return;
      }
    }
    for (const PodId id : cluster_.members_of(group)) {
      if (waiting_rows_.contains(id) && cluster_.pod(id).is_waiting()) {
        replacements_.emplace(cluster_.pod(id).priority, id);
      }
      if (cluster_.pod(id).is_waiting()) decided_early_.erase(id);
    }
  }

  // Nobody is evicted unless the plan then enters the books.
  bool start(const Gang& gang, GangDecision& decision) {
    if (decision.plan.empty()) return false;
    const std::vector<PodId> victims = decision.victims();
    std::vector<PodId> replaced;
    Cluster::Trial trial(cluster_);
    std::ranges::copy_if(victims, std::back_inserter(replaced),
                         [&](PodId id) { return evict_victim(id); });
    withdraw_nominations(cluster_, gang.whole.waiting);
    if (!carry_out(cluster_, engine_, decision.plan)) return false;
    trial.keep();
    for (const PodId id : replaced) await_replacement(id);
    for (const Placement& placement : decision.plan.placements()) {
      Outcome outcome{placement.pod, Status::kScheduled, placement.host, {}, placement.victims};
      ++placed_;
      hand_to_kubelet(cluster_, engine_, outcome);
      decided_early_.insert(placement.pod);
      add(std::move(outcome));
    }
    return true;
  }

  bool frees_idle_claims(const Gang& gang, const GangDecision& decision) {
    const std::size_t before = evicted_;
    for (const Decision& own : by_member(cluster_, gang, decision)) {
      for (const Reservation& release : own.failure->releases) apply(cluster_, release);
      evicted_ += own.failure->releases.size();
    }
    return evicted_ != before;
  }

  // The first member is parked for them all.
  void leave_waiting(const Gang& gang, const GangDecision& decision) {
    const std::shared_ptr<const Failure> failure =
        decision.failure ? decision.failure : std::make_shared<const Failure>();
    if (failure->status == Status::kUnschedulable) {
      parked_.push_back({outcomes_.size(), failure->retry_on, placed_, evicted_});
    }
    for (const PodId id : gang.whole.waiting) {
      decided_early_.insert(id);
      add({id, failure->status, {}, words_for(failure)});
    }
  }

  // Like kube-scheduler, it may find that its victims were too few, and then looks again.
  Attempt attempt(PodId id) {
    Outcome outcome{id};
    while (true) {
      Decision decision = engine_.decide(id, ask_);
      for (const PodId victim : decision.victims()) {
        if (evict_victim(victim)) await_replacement(victim);
        outcome.victims.push_back(victim);
      }
      if (carry_out(cluster_, engine_, decision.plan)) {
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

  // Returns whether a replacement waits.
  bool evict_victim(PodId victim) {
    spend_budgets(cluster_, engine_.view().budgets(), cluster_.pod(victim));
    ++evicted_;
    return evict(cluster_, victim);
  }

  void await_replacement(PodId id) {
    decided_early_.erase(id);
    replacements_.emplace(cluster_.pod(id).priority, id);
  }

  // Places the replacements whose priority is above the one given, or all of them.
  void place_replacements(std::optional<Priority> above) {
    while (!replacements_.empty() && (!above || replacements_.begin()->first > *above)) {
      place(replacements_.extract(replacements_.begin()).mapped());
    }
  }

  // Returns whether any pod found a node. Its outcome moves to the end.
  bool retry() {
    const std::size_t placed_before = placed_;
    for (Parked& parked : std::exchange(parked_, {})) {
      if (outcomes_[parked.row].pod != kMoved) retry(parked);
      if (outcomes_[parked.row].pod != kMoved) parked_.push_back(parked);
    }
    return placed_ != placed_before;
  }

  void retry(Parked& parked) {
    const PodId id = outcomes_[parked.row].pod;
    const Changes since = (parked.evicted != evicted_ ? kRoomFreed | kDevicesChanged : 0) |
                          (parked.placed != placed_ ? kPodArrived : 0);
    const bool has_new_volume = provision_selected_claims(cluster_, cluster_.pod(id));
    if ((since & parked.retry_on) == 0 && !has_new_volume) return;
    parked.placed = placed_;
    parked.evicted = evicted_;
    if (depends_on_group(cluster_, cluster_.pod(id))) {
      return place_group(cluster_.pod(id).group_id(), /*is_retry=*/true);
    }
    Outcome outcome = attempt(id).outcome;
    if (!outcome.host && outcome.status != Status::kRejected) return;
    outcomes_[parked.row].pod = kMoved;
    add(std::move(outcome));
  }

  Cluster& cluster_;
  Engine& engine_;
  const Ask& ask_;
  const std::function<void(std::size_t)>& progress_;
  std::vector<Outcome> outcomes_;
  std::vector<Parked> parked_;
  // The members that have been decided with their group, until their own turn comes, and the rows
  // of those that have no node.
  absl::flat_hash_set<PodId> decided_early_;
  absl::flat_hash_map<PodId, std::size_t> waiting_rows_;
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
  if (depends_on_group(cluster, cluster.pod(id))) {
    const Gang gang = gather_gang(engine, cluster.pod(id).group_id());
    GangDecision decision = decide_gang(cluster, engine, gang, ask);
    if (!decision.fits_now()) return std::nullopt;
    withdraw_nominations(cluster, gang.whole.waiting);
    carry_out(cluster, engine, decision.plan);
    return cluster.host_of(id);
  }
  do {
    Decision decision = engine.decide(id, ask);
    if (carry_out(cluster, engine, decision.plan)) return decision.host();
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
