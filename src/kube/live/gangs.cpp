// How the members of a group get their nodes together.
//
// All are committed by one decision, and none is bound until enough of them are ready to be. A
// binding cannot be taken back, so a group that is cut off after that goes before all else until it
// is whole.

#include <fmt/core.h>

#include <algorithm>

#include "kube/live/placer.h"
#include "kube/scheduler/groups/gang_search.h"

namespace berth::kube {

void Placer::note_group_access(std::string_view gap, std::optional<Clock::time_point> lacked_at) {
  const bool has_changed =
      group_gap_ != gap || lacked_groups_at_.has_value() != lacked_at.has_value();
  group_gap_ = gap;
  lacked_groups_at_ = lacked_at;
  if (!has_changed) return;
  for (const auto& [group, members] : cluster_.groups()) wake_members(group);
}

void Placer::wake_members(const Name& group) {
  for (const PodId id : cluster_.members_of(group)) queue_.wake(id);
}

std::vector<SharedPendingPod> Placer::pending_members(const Name& group) const {
  std::vector<SharedPendingPod> members;
  for (const PodId id : cluster_.members_of(group)) {
    if (const auto found = pods_.find(id); found != pods_.end()) members.push_back(found->second);
  }
  return members;
}

// Returns false if the pod is to be decided by itself.
bool Placer::place_with_group(const SharedPendingPod& pending) {
  const Pod& pod = cluster_.pod(pending->id);
  if (!depends_on_group(cluster_, pod) || engine_.screen(pod)) return false;
  if (cluster_.catalog().rules_of(pod) == nullptr && lacked_groups_at_ &&
      pod.spec->group->dialect == GroupDialect::kCoscheduling) {
    // On a server without PodGroups it is a label like any other, but they may have come with it.
    if (*lacked_groups_at_ > pending->queued_at) return false;
    wants_groups_ = true;
    --pending->attempts;
    queue_.back_off(pending->id, rank_of(*pending), now_() + std::chrono::milliseconds(300));
    return true;
  }
  Gang gang = gather_gang(engine_, pod.group_id());
  if (const std::string why = hindrance_to(gang); !why.empty()) {
    gang.fault = std::make_shared<const Failure>(Failure{
        Status::kUnsupported, fmt::format("{} cannot be decided: {}", gang.reference, why)});
  }
  for (const PodId id : gang.whole.waiting) {
    PendingPod& member = *pods_.at(id);
    member.attempted_at = pending->attempted_at;
    // While members are still being made, each that comes would lengthen the others' back-off.
    if (id != pending->id && !gang.fault) ++member.attempts;
  }
  const bool has_lifted = lift_kept_room(gang);
  carry_out(pending, gang, decide_gang(cluster_, engine_, gang));
  if (has_lifted) restore_kept_room();
  return true;
}

// Why the live scheduler cannot decide the gang. Empty if it can.
std::string Placer::hindrance_to(const Gang& gang) const {
  if (gang.standing.rules == nullptr) return group_gap_;
  for (const PodId id : gang.whole.waiting) {
    const Pod& pod = cluster_.pod(id);
    if (pod.failure->reason == kUnreadable) return "berth cannot read " + pod.full_name();
    if (lacks_device_access(pod)) return "berth cannot allocate devices: " + device_gap_;
    if (engine_.config().has_extender_for(pod)) {
      return fmt::format("an extender has a say in {}, and berth asks none about a group",
                         pod.full_name());
    }
  }
  return "";
}

// It is the turn of `first`.
void Placer::carry_out(const SharedPendingPod& first, const Gang& gang, GangDecision decision) {
  if (!decision.fits_now() && decision.failure->lacks_room) {
    if (holds_.size() != 0) discount_holds(gang, decision);
    decision.failure = noting_kept_room(decision.failure, cluster_.pod(first->id));
    decision.failure = with_note(*decision.failure, holds_.closure_note());
  }
  meters_.algorithm_seconds({}, seconds_since(first->attempted_at));
  const std::vector<Decision> decisions = by_member(cluster_, gang, decision);
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    const SharedPendingPod& member = pods_.at(gang.whole.waiting[i]);
    const Decision& own = decisions[i];
    if (own.plan.empty() && own.fits_now()) {
      // The group starts without it, and it has a turn of its own.
      queue_.add(member->id, rank_of(*member));
    } else if (member == first || !own.plan.empty() ||
               member->status.unscheduled->message != own.message()) {
      journal_.record(cluster_.pod(member->id), own);
    }
  }
  if (decision.fits_now()) return assume(gang, std::move(decision.plan));
  const bool may_evict = !meets_booking(decision.plan);
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    leave_waiting(pods_.at(gang.whole.waiting[i]), decisions[i], may_evict);
  }
  group_reporter_.fail(gang.id, message_of(*decision.failure));
  review_kept_room(gang, decision);
}

// As for a single pod, nobody is evicted for a hold.
void Placer::discount_holds(const Gang& gang, GangDecision& decision) {
  if (!decision.plan.empty()) {
    const bool is_held = std::ranges::any_of(
        decision.plan.placements(),
        [&](const Placement& each) { return !cluster_.hold_on(each.host).empty(); });
    const Cluster::Trial trial(cluster_);
    holds_.lift();
    if (!is_held && !search_gang(cluster_, engine_, gang, Extent::kNeeded)) return;
    decision.plan = {};
  }
  decision.failure = with_note(*decision.failure, holds_.note());
}

void Placer::assume(const Gang& gang, Plan plan) {
  if (kept_ && kept_->group == gang.id) give_up_kept_room();
  for (const PodId id : gang.whole.waiting) nominate(*pods_.at(id), {});
  if (!commit(cluster_, engine_, plan, /*is_assumed=*/true)) {
    for (const PodId id : gang.whole.waiting) fail(pods_.at(id), "a chosen node has no room");
    return;
  }
  for (const Placement& placement : plan.placements()) {
    queue_.remove(placement.pod);
    pods_.at(placement.pod)->tries_left = 0;
    prepare(pods_.at(placement.pod), placement);
  }
}

void Placer::review_groups() {
  while (!stirred_.empty()) {
    const Name group = stirred_.extract(stirred_.begin()).value();
    group_reporter_.notice(group);
    const std::vector<SharedPendingPod> members = pending_members(group);
    if (members.empty()) {
      cut_off_.erase(group);
      rested_at_.erase(group);
      if (kept_ && kept_->group == group) give_up_kept_room();
      continue;
    }
    const GroupStanding standing = standing_of(cluster_, group);
    muster(members, standing);
    const bool has_changed =
        standing.is_cut_off() ? cut_off_.insert(group).second : cut_off_.erase(group) != 0;
    if (!has_changed) continue;
    for (const SharedPendingPod& member : members) queue_.rerank(member->id, rank_of(*member));
  }
}

// Binds the members that wait for the others if enough are ready, and lets them go if too few are
// left.
void Placer::muster(const std::vector<SharedPendingPod>& members, const GroupStanding& standing) {
  using enum PendingPod::Stage;
  const std::int64_t unready = std::ranges::count_if(
      members, [](const SharedPendingPod& each) { return each->stage == kAwaitingClaims; });
  for (const SharedPendingPod& member : members) {
    const bool is_ready = member->stage == kAwaitingGroup;
    if (!member->needs_group || (!is_ready && member->stage != kAwaitingClaims)) continue;
    if (standing.rules == nullptr || standing.lacking() != 0) {
      release(*member);
      prebinder_.forget(*member);
      fail(member,
           group_reference(cluster_.pod(member->id)) + " has changed before it could start");
    } else if (is_ready && !standing.stops_without(unready) && now_() >= member->rests_until) {
      resume_binding(member);
    }
  }
}

// It may have waited for minutes.
void Placer::resume_binding(const SharedPendingPod& pending) {
  const bool has_rested = std::exchange(pending->rests_until, {}) != Clock::time_point();
  if (has_rested && !still_fits(*pending)) {
    release(*pending);
    return queue_.add(pending->id, rank_of(*pending));
  }
  if (has_rested) pending->has_changed = false;
  bind(pending);
}

// For a member whose binding has failed. If the others count on it, it keeps all that it has
// reserved, and is bound again after a back-off. Returns whether it does.
bool Placer::rest_for_group(const SharedPendingPod& pending) {
  if (!pending->needs_group) return false;
  const Name group = cluster_.pod(pending->id).group_id();
  const auto is_under_way = [&](PodId id) {
    const PendingPod* other = find(id);
    return id != pending->id && is_placed(cluster_.pod(id)) &&
           (other == nullptr || other->stage != PendingPod::Stage::kAwaitingGroup);
  };
  if (!standing_of(cluster_, group).stops_without(1) ||
      std::ranges::none_of(cluster_.members_of(group), is_under_way)) {
    return false;
  }
  enter(*pending, PendingPod::Stage::kAwaitingGroup);
  pending->rests_until = backoff_end(*pending);
  ++pending->attempts;
  outbox_.after(pending->rests_until - now_(), [this, group] { stirred_.insert(group); });
  return true;
}

}  // namespace berth::kube
