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

void Placer::assume(const SharedApplicant& applicant, const Decision& decision) {
  const Pod& pod = cluster_.pod(applicant->id);
  const Profile& profile = *engine_.config().profile_for(pod);
  applicant->node = cluster_.node(*decision.host).name;
  const bool leaves_promise = !pod.nominated_node.empty() && pod.nominated_node != applicant->node;

  std::vector<VolumeChoice> choices;
  if (profile.filters_with(Plugin::kVolumeBinding)) {
    choices = choose_volumes(pod, engine_.view(), *decision.host);
  }
  if (!choices.empty()) {
    volumes_.start(applicant, choices,
                   std::chrono::seconds(profile.settings().volume_bind_seconds));
  }
  if (!commit(cluster_, engine_, applicant->id, decision, /*assumed=*/true)) {
    volumes_.cancel(*applicant);
    return fail(applicant, "the chosen node has no room");
  }
  notice(leaves_promise ? kCompanyChanged | kRoomFreed : kCompanyChanged);
  applicant->is_unreported = false;
  applicant->bound_over = applicant->version;
  applicant->has_changed = false;
  applicant->stage = Applicant::Stage::kAwaitingVolumes;
  if (choices.empty()) bind(applicant);
}

void Placer::bind(const SharedApplicant& applicant) {
  applicant->stage = Applicant::Stage::kBinding;
  const auto compose = [applicant]() -> std::optional<Call> {
    if (applicant->has_left) return std::nullopt;
    if (!applicant->has_changed) applicant->bound_over = applicant->version;
    return bind_call(applicant->ref, applicant->bound_over, applicant->node);
  };
  outbox_.post(Outbox::Lane::kPlacement,
               {compose, [this, applicant](const auto& answer) { conclude(applicant, answer); }});
}

void Placer::conclude(const SharedApplicant& applicant, const http::Response& response) {
  constexpr int kMostCounted = 15;
  if (succeeded(response)) {
    count_attempt(*applicant, "scheduled");
    const int attempts = applicant->attempts;
    meters_.pod_attempts({}, attempts);
    meters_.pod_seconds({{"attempts", attempts < kMostCounted ? std::to_string(attempts) : "15+"}},
                        seconds_since(applicant->queued_at));
    return reporter_.announce({Event::Reason::kScheduled, applicant->ref, applicant->scheduler,
                               fmt::format("Successfully assigned {} to {}",
                                           applicant->ref.name.str(), applicant->node.str())});
  }
  if (applicant->has_left) return;
  const std::string message =
      fmt::format("running Bind plugin \"DefaultBinder\": {}", complaint_of(response));
  // A conflict may be with this very binding, which a transport has sent twice.
  if (response.status / 100 == 4 && response.status != 409) {
    release(*applicant);
    return fail(applicant, message);
  }

  applicant->stage = Applicant::Stage::kInDoubt;
  count_attempt(*applicant, "error");
  journal_.record_error(cluster_.pod(applicant->id), message);
  settle_doubt(*applicant);
  if (applicant->stage != Applicant::Stage::kInDoubt && response.status == 409) return;
  // With the version in it, the message is sure to change the pod.
  reporter_.fail(applicant, {"SchedulerError", fmt::format("{} (at resourceVersion {})", message,
                                                           applicant->bound_over)});
}

void Placer::settle_doubt(Applicant& applicant) {
  if (applicant.stage != Applicant::Stage::kInDoubt || applicant.version == applicant.bound_over) {
    return;
  }
  release(applicant);
  // The first time, it has most likely just been changed by somebody else.
  if (applicant.attempts == 1) return queue_.add(applicant.id, rank_of(applicant));
  queue_.back_off(applicant.id, rank_of(applicant), backoff_end(applicant));
}

void Placer::release(Applicant& applicant) {
  applicant.stage = Applicant::Stage::kQueued;
  cluster_.unbind(applicant.id);
  nominate(applicant, applicant.status.nominated_node);
  notice(kRoomFreed | kStorageChanged);
}

bool Placer::has_doubts() const {
  return std::ranges::any_of(applicants_, [](const auto& entry) {
    return entry.second->stage == Applicant::Stage::kInDoubt;
  });
}

}  // namespace berth::kube
