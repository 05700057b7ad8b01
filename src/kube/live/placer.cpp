#include "kube/live/placer.h"

#include <algorithm>

#include "base/log.h"
#include "kube/cluster/pod_claims.h"
#include "kube/live/guard/bookings.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {

Placer::Placer(const Parts& parts)
    : cluster_(parts.cluster),
      engine_(parts.engine),
      holds_(parts.holds),
      journal_(parts.journal),
      outbox_(parts.outbox),
      reporter_(parts.reporter),
      meters_(parts.meters),
      now_(parts.now),
      keeps_room_for_(parts.keeps_room_for),
      signature_(parts.signature),
      evictor_(cluster_, outbox_, reporter_, [this] { notice(kRoomFreed); }),
      prebinder_(
          cluster_, outbox_, now_, [this] { notice(kDevicesChanged); },
          [this](const SharedPendingPod& pending, const std::optional<std::string>& failure) {
            if (!failure) return proceed(pending);
            release(*pending);
            fail(pending, *failure);
          }),
      group_reporter_(cluster_, engine_.config(), outbox_) {}

void Placer::review() {
  prebinder_.review();
  review_groups();
  expire_kept_room();
}

const PendingPod* Placer::find(PodId id) const {
  const auto found = pods_.find(id);
  return found != pods_.end() ? found->second.get() : nullptr;
}

bool Placer::place_next() {
  prebinder_.devices().resume();
  review_groups();
  group_reporter_.report();
  if (follow_advice()) return true;
  const std::optional<PodId> id = queue_.pop(now_(), taken_);
  if (!id) return false;
  const SharedPendingPod pending = pods_.at(*id);
  ++pending->attempts;
  pending->attempted_at = now_();
  const Pod& pod = cluster_.pod(*id);
  const Holds::Closure closure(holds_, *id, wall_time());
  if (pod.failure->reason == kUnreadable) {
    fail(pending, "berth cannot read the pod: " + pod.failure->message);
  } else if (place_with_group(pending)) {
    review_groups();
  } else if (lacks_device_access(pod)) {
    const Failure failure{Status::kUnsupported, "berth cannot allocate devices: " + device_gap_};
    carry_out(pending, {.failure = std::make_shared<const Failure>(failure)}, nullptr);
  } else if (engine_.config().has_extender_for(pod)) {
    consult(pending);
  } else {
    carry_out(pending, engine_.decide(*id, {.listed = Journal::kListed}), nullptr);
  }
  return true;
}

bool Placer::lacks_device_access(const Pod& pod) const {
  return !device_gap_.empty() && cluster_.features().dynamic_resources && pod.spec->gates.empty() &&
         asks_for_devices(cluster_, pod);
}

// `advice` is what the decision has followed, if the pod has extenders.
void Placer::carry_out(const SharedPendingPod& pending, Decision decision, const Advice* advice) {
  constexpr int kTriesAfterAdvice = 3;
  if (decision.status() == Status::kGated) {
    // Its wait is not the scheduler's doing, so it gets no condition from here.
    pending->attempts = 0;
    await_claims(*pending);
    return queue_.gate(pending->id, rank_of(*pending));
  }
  if (!decision.fits_now() && decision.failure->lacks_room) {
    if (holds_.size() != 0) discount_holds(pending->id, decision, advice);
    decision.failure = noting_kept_room(decision.failure, cluster_.pod(pending->id));
    decision.failure = with_note(*decision.failure, holds_.closure_note());
  }
  meters_.algorithm_seconds({}, seconds_since(pending->attempted_at));
  journal_.record(cluster_.pod(pending->id), decision);
  if (!decision.fits_now()) return leave_waiting(pending, decision, !meets_booking(decision.plan));
  pending->tries_left = advice != nullptr ? kTriesAfterAdvice : 0;
  assume(pending, std::move(decision.plan));
}

// A hold is a guess, and no pod is evicted for a guess.
void Placer::discount_holds(PodId id, Decision& decision, const Advice* advice) {
  if (!decision.victims().empty()) {
    const bool is_held = !cluster_.hold_on(*decision.host()).empty();
    const Cluster::Trial trial(cluster_);
    holds_.lift();
    const std::optional<Decision> plain =
        advice != nullptr ? engine_.decide_with(id, *advice) : engine_.decide(id);
    if (plain && !plain->fits_now() &&
        (!is_held || std::ranges::equal(plain->victims(), decision.victims()))) {
      return;
    }
    decision.plan = {};
  }
  decision.failure = with_note(*decision.failure, holds_.note());
}

// A booking may come to nothing. Until that is known, a preemptor is only promised its node.
bool Placer::meets_booking(const Plan& plan) const {
  return std::ranges::any_of(plan.placements(), [&](const Placement& each) {
    return std::ranges::any_of(cluster_.pods_on(each.host),
                               [&](PodId id) { return is_booking(cluster_.pod(id)); });
  });
}

void Placer::leave_waiting(const SharedPendingPod& pending, const Decision& decision,
                           bool may_evict) {
  const Pod& pod = cluster_.pod(pending->id);
  const Failure& failure = *decision.failure;
  // Autoscalers add nodes for a pod that is Unschedulable, which would not help one of these.
  const bool is_unsupported = decision.status() == Status::kUnsupported;
  const bool is_error = is_unsupported || failure.is_error;
  const bool may_preempt =
      !is_error && pod.may_preempt && engine_.config().profile_for(pod)->preempts();
  if (may_preempt) meters_.preemptions({}, 1);
  if (decision.host()) {
    preempt(pending, decision, may_evict);
  } else if (!failure.keeps_nomination) {
    nominate(*pending, {});
  }
  for (const Reservation& each : failure.releases) prebinder_.devices().give_up(*pending, each);
  count_attempt(*pending, is_error ? "error" : "unschedulable");
  reporter_.fail(pending, {is_error ? "SchedulerError" : "Unschedulable", decision.message()});
  if (failure.is_error) {
    return queue_.back_off(pending->id, rank_of(*pending), backoff_end(*pending));
  }
  // What berth cannot evaluate may be in a class or a slice.
  Changes awaited = failure.retry_on;
  if (is_unsupported) awaited = asks_for_devices(cluster_, pod) ? kDevicesChanged : 0;
  if (!failure.releases.empty()) awaited |= kDevicesChanged;
  await_claims(*pending);
  queue_.park(pending->id, rank_of(*pending), backoff_end(*pending), awaited);
}

void Placer::preempt(const SharedPendingPod& pending, const Decision& decision, bool may_evict) {
  if (may_evict) {
    meters_.victims({}, static_cast<double>(decision.victims().size()));
    for (const PodId victim : decision.victims()) evictor_.evict(victim, *pending);
  }

  // Lesser pods that were promised room there may no longer get it.
  const std::span<const PodId> promised = cluster_.nominees_on(*decision.host());
  for (const PodId id : std::vector(promised.begin(), promised.end())) {
    const auto found = pods_.find(id);
    if (found == pods_.end() || cluster_.pod(id).priority >= cluster_.pod(pending->id).priority) {
      continue;
    }
    nominate(*found->second, {});
    found->second->is_unreported = true;
    reporter_.report(found->second);
    queue_.wake(id);
  }
  nominate(*pending, cluster_.node(*decision.host()).name);
}

void Placer::nominate(PendingPod& pending, const Symbol& node) {
  pending.status.nominated_node = node;
  const Symbol before = cluster_.pod(pending.id).nominated_node;
  if (before == pending.promised_node()) return;
  cluster_.update(pending.id, [&](Pod& pod) { pod.nominated_node = pending.promised_node(); });
  if (!before.empty()) notice(kRoomFreed);
}

// For trouble that may end without any change to the cluster. The pod is retried after a back-off.
void Placer::fail(const SharedPendingPod& pending, const std::string& message) {
  nominate(*pending, {});
  report_error(pending, message);
  queue_.back_off(pending->id, rank_of(*pending), backoff_end(*pending));
}

void Placer::report_error(const SharedPendingPod& pending, const std::string& message) {
  if (pending->status.unscheduled->message != message) {
    log(LogLevel::kWarning, pending->ref.name.str() + ": " + message);
  }
  count_attempt(*pending, "error");
  journal_.record_error(cluster_.pod(pending->id), message);
  reporter_.fail(pending, {"SchedulerError", message});
}

// For a decision that has become out of date. The first time, the pod needs no back-off.
void Placer::try_again(const PendingPod& pending) {
  if (pending.attempts == 1) return queue_.add(pending.id, rank_of(pending));
  queue_.back_off(pending.id, rank_of(pending), backoff_end(pending));
}

void Placer::stand_down(const std::string& why) {
  end_consultations();
  if (kept_) give_up_kept_room();
  for (const auto& [id, pending] : pods_) {
    pending->tries_left = 0;
    pending->needs_group = false;
  }
  prebinder_.stand_down(why);
  outbox_.abandon(why);
  for (const auto& [id, pending] : pods_) {
    if (pending->stage == PendingPod::Stage::kAwaitingGroup) {
      release(*pending);
      try_again(*pending);
    }
    if (pending->stage != PendingPod::Stage::kQueued) continue;
    pending->is_unreported = false;
    nominate(*pending, pending->shown.nominated_node);
    pending->status = pending->shown;
  }
  // Whatever another leader makes of them, the next term starts by looking at them all.
  notice(kAnyChange);
}

void Placer::count_attempt(const PendingPod& pending, const std::string& result) {
  const http::Labels labels{{"profile", std::string(pending.scheduler)}, {"result", result}};
  meters_.attempts(labels, 1);
  meters_.attempt_seconds(labels, seconds_since(pending.attempted_at));
}

double Placer::seconds_since(Clock::time_point start) const {
  return std::chrono::duration<double>(now_() - start).count();
}

Queue::Rank Placer::rank_of(const PendingPod& pending) const {
  const Pod& pod = cluster_.pod(pending.id);
  const auto [order, created] = queue_rank(pod);
  // A member of a cut-off group goes first, because the bound members hold room and do no work.
  constexpr std::int64_t kBeyondAnyPriority = std::int64_t{1} << 32;
  const bool is_missed = !cut_off_.empty() && cut_off_.contains(pod.group_id());
  return {order - (is_missed ? kBeyondAnyPriority : 0), created, turns_for(pod)};
}

Clock::time_point Placer::backoff_end(const PendingPod& pending) const {
  const Config& config = engine_.config();
  const int doublings = std::clamp(pending.attempts - 1, 0, 30);
  return now_() + std::chrono::seconds(std::min(config.initial_backoff_seconds << doublings,
                                                config.max_backoff_seconds));
}

}  // namespace berth::kube
