// How a decision becomes a binding.
//
// A binding names the pod's UID and its resourceVersion. So once the watch shows a later version
// without a node, that binding has not taken effect and never will. This settles every doubt: a
// lost answer, a timeout, a server that died in the middle. berth keeps the room, and writes the
// pod's status to bring such a version about.

#include <fmt/core.h>

#include <algorithm>

#include "kube/live/placer.h"

namespace berth::kube {

void Placer::enter(PendingPod& pending, PendingPod::Stage stage) {
  using enum PendingPod::Stage;
  constexpr auto kArrows = std::to_array<std::pair<PendingPod::Stage, PendingPod::Stage>>({
      {kQueued, kAwaitingVolumes},
      {kQueued, kBinding},
      {kAwaitingVolumes, kBinding},
      {kAwaitingVolumes, kQueued},
      {kBinding, kQueued},
      {kBinding, kInDoubt},
      {kInDoubt, kQueued},
  });
  require(std::ranges::count(kArrows, std::pair(pending.stage, stage)) != 0,
          "a pod must follow the arrows in placer.h");
  pending.stage = stage;
}

void Placer::assume(const SharedPendingPod& pending, Plan plan) {
  if (!commit(cluster_, engine_, plan, /*is_assumed=*/true)) {
    return fail(pending, "the chosen node has no room");
  }
  Placement& placement = pending->placement = plan.placements().front();
  pending->node = cluster_.node(placement.host).name;
  const bool leaves_promise =
      !placement.nominated_node.empty() && placement.nominated_node != pending->node;
  notice(leaves_promise ? kPodArrived | kRoomFreed : kPodArrived);
  pending->is_unreported = false;
  pending->bound_over = pending->version;
  pending->has_changed = false;
  if (!volumes_.start(pending, placement.reservations)) return bind(pending);
  enter(*pending, PendingPod::Stage::kAwaitingVolumes);
}

void Placer::bind(const SharedPendingPod& pending) {
  enter(*pending, PendingPod::Stage::kBinding);
  const auto compose = [pending]() -> std::optional<Call> {
    if (pending->has_left) return std::nullopt;
    if (!pending->has_changed) pending->bound_over = pending->version;
    return bind_call(pending->ref, pending->bound_over, pending->node);
  };
  outbox_.post(Outbox::Lane::kPlacement,
               {compose, [this, pending](const auto& answer) { conclude(pending, answer); }});
}

void Placer::conclude(const SharedPendingPod& pending, const http::Response& response) {
  constexpr int kMostCounted = 15;
  if (succeeded(response)) {
    count_attempt(*pending, "scheduled");
    const int attempts = pending->attempts;
    meters_.pod_attempts({}, attempts);
    meters_.pod_seconds({{"attempts", attempts < kMostCounted ? std::to_string(attempts) : "15+"}},
                        seconds_since(pending->queued_at));
    return reporter_.announce({Event::Reason::kScheduled, pending->ref, pending->scheduler,
                               fmt::format("Successfully assigned {} to {}",
                                           pending->ref.name.str(), pending->node.str())});
  }
  if (pending->has_left) return;
  const Profile& profile = *engine_.config().profile_for(cluster_.pod(pending->id));
  const std::string message =
      fmt::format("running Bind plugin \"{}\": {}", profile.binder(), complaint_of(response));
  // A conflict may be with this very binding, which a transport has sent twice.
  if (response.status / 100 == 4 && response.status != 409) {
    release(*pending);
    return fail(pending, message);
  }

  enter(*pending, PendingPod::Stage::kInDoubt);
  count_attempt(*pending, "error");
  journal_.record_error(cluster_.pod(pending->id), message);
  settle_doubt(*pending);
  if (pending->stage != PendingPod::Stage::kInDoubt && response.status == 409) return;
  // With the version in it, the message is sure to change the pod.
  reporter_.fail(pending, {"SchedulerError", fmt::format("{} (at resourceVersion {})", message,
                                                         pending->bound_over)});
}

void Placer::settle_doubt(PendingPod& pending) {
  if (pending.stage != PendingPod::Stage::kInDoubt || pending.version == pending.bound_over) {
    return;
  }
  release(pending);
  // The first time, it has most likely just been changed by somebody else.
  if (pending.attempts == 1) return queue_.add(pending.id, rank_of(pending));
  queue_.back_off(pending.id, rank_of(pending), backoff_end(pending));
}

void Placer::release(PendingPod& pending) {
  enter(pending, PendingPod::Stage::kQueued);
  kube::release(cluster_, std::exchange(pending.placement, {}));
  nominate(pending, pending.status.nominated_node);
  notice(kRoomFreed | kStorageChanged);
}

bool Placer::has_doubts() const {
  return std::ranges::any_of(
      pods_, [](const auto& entry) { return entry.second->stage == PendingPod::Stage::kInDoubt; });
}

}  // namespace berth::kube
