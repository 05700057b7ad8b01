// How a decision becomes a binding.
//
// A binding names the pod's UID and its resourceVersion. So once the watch shows a later version
// without a node, that binding has not taken effect and never will. This settles every doubt: a
// lost answer, a timeout, a server that died in the middle. berth keeps the room, and writes the
// pod's status to bring such a version about. extender_binding.cpp has the case of an extender
// that binds.

#include <fmt/core.h>

#include <algorithm>

#include "kube/live/placer.h"

namespace berth::kube {

void Placer::enter(PendingPod& pending, PendingPod::Stage stage) {
  using enum PendingPod::Stage;
  constexpr auto kArrows = std::to_array<std::pair<PendingPod::Stage, PendingPod::Stage>>({
      {kQueued, kAwaitingClaims},
      {kQueued, kBinding},
      {kAwaitingClaims, kBinding},
      {kAwaitingClaims, kQueued},
      {kQueued, kAwaitingGroup},
      {kAwaitingClaims, kAwaitingGroup},
      {kAwaitingGroup, kBinding},
      {kAwaitingGroup, kQueued},
      {kBinding, kAwaitingGroup},
      {kInDoubt, kAwaitingGroup},
      {kBinding, kQueued},
      {kBinding, kInDoubt},
      {kBinding, kUnconfirmed},
      {kInDoubt, kQueued},
      {kInDoubt, kBinding},
      {kUnconfirmed, kQueued},
      {kUnconfirmed, kBinding},
  });
  require(std::ranges::count(kArrows, std::pair(pending.stage, stage)) != 0,
          "a pod must follow the arrows in placer.h");
  pending.stage = stage;
}

void Placer::assume(const SharedPendingPod& pending, Plan plan) {
  if (!commit(cluster_, engine_, plan, /*is_assumed=*/true)) {
    return fail(pending, "the chosen node has no room");
  }
  prepare(pending, plan.placements().front());
}

// The placement has just been committed.
void Placer::prepare(const SharedPendingPod& pending, const Placement& committed) {
  Placement& placement = pending->placement = committed;
  pending->node = cluster_.node(placement.host).name;
  const bool leaves_promise =
      !placement.nominated_node.empty() && placement.nominated_node != pending->node;
  notice(leaves_promise ? kPodArrived | kRoomFreed : kPodArrived);
  pending->is_unreported = false;
  pending->bound_over = pending->version;
  pending->has_changed = false;
  const GroupRules* rules = cluster_.catalog().rules_of(cluster_.pod(pending->id));
  pending->needs_group = rules != nullptr && rules->min_count > 1;
  // Its status may still be on its way, from when the group was not yet complete.
  if (pending->needs_group) pending->tries_left = std::max(pending->tries_left, 1);
  stir(cluster_.pod(pending->id));
  const bool waits_for_others = std::ranges::any_of(
      placement.reservations, [](const Reservation& each) { return each.patience.count() != 0; });
  if (!prebinder_.start(pending, placement.reservations)) return proceed(pending);
  enter(*pending, PendingPod::Stage::kAwaitingClaims);
  if (cluster_.features().nominates_ahead_of_binding && waits_for_others) announce_node(pending);
}

// Its own claims are ready.
void Placer::proceed(const SharedPendingPod& pending) {
  if (!pending->needs_group) return bind(pending);
  enter(*pending, PendingPod::Stage::kAwaitingGroup);
  stir(cluster_.pod(pending->id));
}

// So that an autoscaler does not remove the node, and a successor tries it first.
void Placer::announce_node(const SharedPendingPod& pending) {
  pending->status.nominated_node = pending->node;
  pending->is_unreported = true;
  // This very write may outdate the binding.
  pending->tries_left = std::max(pending->tries_left, 1);
  reporter_.report(pending);
}

void Placer::bind(const SharedPendingPod& pending) {
  // What is still unreported would only get in the binding's way.
  if (pending->stage != PendingPod::Stage::kUnconfirmed) pending->is_unreported = false;
  enter(*pending, PendingPod::Stage::kBinding);
  for (const Extender* extender : engine_.config().extenders_for(cluster_.pod(pending->id))) {
    if (!extender->bind_verb.empty()) return bind_through(*extender, pending);
  }
  post_binding(pending);
}

void Placer::post_binding(const SharedPendingPod& pending) {
  const auto compose = [this, pending]() -> std::optional<Call> {
    if (pending->has_left) return std::nullopt;
    if (!pending->has_changed) pending->bound_over = pending->version;
    return bind_call(pending->ref, pending->bound_over, pending->node, signature_);
  };
  outbox_.post(Outbox::Lane::kPlacement,
               {compose, [this, pending](const auto& answer) { conclude(pending, answer); }});
}

void Placer::announce_binding(const PendingPod& pending) {
  constexpr int kMostCounted = 15;
  count_attempt(pending, "scheduled");
  const int attempts = pending.attempts;
  meters_.pod_attempts({}, attempts);
  meters_.pod_seconds({{"attempts", attempts < kMostCounted ? std::to_string(attempts) : "15+"}},
                      seconds_since(pending.queued_at));
  reporter_.announce(
      {Event::Reason::kScheduled, pending.ref, pending.scheduler,
       fmt::format("Successfully assigned {} to {}", pending.ref.name.str(), pending.node.str())});
}

void Placer::conclude(const SharedPendingPod& pending, const http::Response& response) {
  if (succeeded(response)) return announce_binding(*pending);
  if (pending->has_left) return;
  const Profile& profile = *engine_.config().profile_for(cluster_.pod(pending->id));
  const std::string message =
      fmt::format("running Bind plugin \"{}\": {}", profile.binder(), complaint_of(response));
  // It has stood in for an ignorable extender, whose answer was lost.
  if (now_() < pending->may_land_until) {
    if (response.status / 100 != 4) allow_for_lost_binding(*pending);
    return leave_unconfirmed(pending, message);
  }
  // A conflict may be with this very binding, which a transport has sent twice.
  if (response.status / 100 == 4 && response.status != 409) {
    if (rest_for_group(pending)) return report_error(pending, message);
    release(*pending);
    return fail(pending, message);
  }

  enter(*pending, PendingPod::Stage::kInDoubt);
  count_attempt(*pending, "error");
  journal_.record_error(cluster_.pod(pending->id), message);
  settle_doubt(pending);
  if (pending->stage != PendingPod::Stage::kInDoubt && response.status == 409) return;
  // With the version in it, the message is sure to change the pod.
  reporter_.fail(pending, {"SchedulerError", fmt::format("{} (at resourceVersion {})", message,
                                                         pending->bound_over)});
}

void Placer::settle_doubt(const SharedPendingPod& pending) {
  if (pending->stage != PendingPod::Stage::kInDoubt || pending->version == pending->bound_over) {
    return;
  }
  // An extender that writes to the pod as it filters would outdate the next decision as well.
  if (pending->tries_left > 0 && still_fits(*pending)) {
    --pending->tries_left;
    pending->has_changed = false;
    pending->is_unreported = false;
    enter(*pending, PendingPod::Stage::kBinding);
    return post_binding(pending);
  }
  if (rest_for_group(pending)) return;
  release(*pending);
  try_again(*pending);
}

void Placer::release(PendingPod& pending) {
  enter(pending, PendingPod::Stage::kQueued);
  kube::release(cluster_, std::exchange(pending.placement, {}));
  prebinder_.withdraw(pending);
  pending.needs_group = false;
  pending.rests_until = {};
  stir(cluster_.pod(pending.id));
  nominate(pending, pending.status.nominated_node);
  notice(kRoomFreed | kStorageChanged);
}

bool Placer::has_doubts() const {
  const Clock::time_point now = now_();
  return prebinder_.devices().has_doubts() || std::ranges::any_of(pods_, [&](const auto& entry) {
           return entry.second->stage == PendingPod::Stage::kInDoubt ||
                  now < entry.second->may_land_until;
         });
}

}  // namespace berth::kube
