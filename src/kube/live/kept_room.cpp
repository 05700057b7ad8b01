// How a waiting group is saved from pods that take each bit of room as it comes free.
//
// Its members are promised the nodes on which the fewest pods have yet to end, by nominations that
// only the books have. One group at a time keeps room, so no two can wait for each other's.

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "kube/live/placer.h"
#include "kube/scheduler/groups/clearance.h"

namespace berth::kube {
namespace {

// A service never ends, so it is useless to wait for its room.
bool will_end(const Pod& pod) {
  const Symbol& kind = pod.controller->kind;
  const bool is_service = pod.is_static || kind == "DaemonSet" || kind == "ReplicaSet" ||
                          kind == "ReplicationController" || kind == "StatefulSet";
  return !is_service || pod.is_terminating();
}

}  // namespace

Placer::KeptRoom::Rank Placer::claim_of(const Gang& gang) const {
  KeptRoom::Rank best{std::numeric_limits<std::int64_t>::max(), {}, gang.id};
  for (const PodId id : gang.whole.waiting) {
    const Queue::Rank rank = rank_of(*pods_.at(id));
    best = std::min(best, {rank.order, rank.created, gang.id});
  }
  return best;
}

// For the decision of the group that keeps it, or of one that goes before that. Returns whether it
// has been lifted.
bool Placer::lift_kept_room(const Gang& gang) {
  if (!kept_ || (kept_->group != gang.id && kept_->rank < claim_of(gang))) return false;
  for (const auto& [member, node] : kept_->nodes) promise(*member, {});
  return true;
}

void Placer::restore_kept_room() {
  if (!kept_) return;
  for (const auto& [member, node] : kept_->nodes) promise(*member, node);
}

void Placer::promise(PendingPod& pending, const Symbol& node) {
  pending.kept_node = node;
  if (pending.has_left || pending.stage != PendingPod::Stage::kQueued) return;
  if (cluster_.pod(pending.id).nominated_node == pending.promised_node()) return;
  cluster_.update(pending.id, [&](Pod& pod) { pod.nominated_node = pending.promised_node(); });
}

void Placer::give_up_kept_room() {
  for (const auto& [member, node] : kept_->nodes) promise(*member, {});
  kept_.reset();
  notice(kRoomFreed);
}

// After a decision that has left the gang waiting.
void Placer::review_kept_room(const Gang& gang, const GangDecision& decision) {
  const bool is_keeper = kept_ && kept_->group == gang.id;
  KeptRoom fresh{gang.id, gang.reference, claim_of(gang), gang.priority,
                 is_keeper ? kept_->until : now_() + keeps_room_for_};
  if (kept_ && !is_keeper && kept_->rank < fresh.rank) return;

  const Failure& failure = *decision.failure;
  const auto rested = rested_at_.find(gang.id);
  std::optional<Clearance> target;
  if (keeps_room_for_ > Clock::duration() && failure.lacks_room && decision.plan.empty() &&
      !failure.keeps_nomination && gang.standing.lacking() != 0 &&
      (rested == rested_at_.end() || now_() > rested->second + keeps_room_for_)) {
    const Departures ending{[&](PodId id) { return will_end(cluster_.pod(id)); },
                            /*free_devices=*/true};
    target = find_clearance(cluster_, engine_, gang, ending, Weighing::kByNumber);
  }
  if (!target) {
    if (is_keeper) give_up_kept_room();
    return;
  }
  for (const Placement& each : target->placements) {
    fresh.nodes.emplace_back(pods_.at(each.pod), cluster_.node(each.host).name);
  }
  if (!is_keeper) log(LogLevel::kInfo, "keeping room for " + gang.reference);
  if (kept_ && kept_->nodes != fresh.nodes) give_up_kept_room();
  kept_ = std::move(fresh);
  restore_kept_room();
}

// The group then rests for as long, so that others have their turn.
void Placer::expire_kept_room() {
  if (!kept_ || now_() < kept_->until) return;
  log(LogLevel::kInfo, "no longer keeping room for " + kept_->reference);
  rested_at_[kept_->group] = now_();
  give_up_kept_room();
}

std::shared_ptr<const Failure> Placer::noting_kept_room(std::shared_ptr<const Failure> failure,
                                                        const Pod& pod) const {
  if (!kept_ || kept_->group == pod.group_id() || pod.priority > kept_->priority ||
      kept_->nodes.front().first->kept_node.empty()) {
    return failure;
  }
  return with_note(*failure, fmt::format(" berth keeps room for {}.", kept_->reference));
}

}  // namespace berth::kube
