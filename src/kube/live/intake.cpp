// How the API server's news enters the books and the queue.

#include "kube/live/placer.h"

namespace berth::kube {
namespace {

// The node on which the pod has or is promised room, if any.
Symbol seat_of(const Pod& pod) {
  if (pod.holds_room()) return pod.node;
  return pod.is_waiting() ? pod.nominated_node : Symbol();
}

// A pod that is not there is an empty one.
Changes changes_between(const Pod& before, const Pod& after) {
  const bool is_same = before.uid == after.uid && seat_of(before) == seat_of(after);
  Changes changes = 0;
  if (!seat_of(before).empty() && (!is_same || before.spec != after.spec)) changes |= kRoomFreed;
  if (!after.holds_room()) return changes;
  if (!is_same || !before.holds_room()) {
    changes |= kPodArrived;
  } else if (before.labels != after.labels || before.is_terminating() != after.is_terminating()) {
    changes |= kSelectionChanged;
  }
  return changes;
}

Changes changes_by(const Object& object) {
  if (std::holds_alternative<DisruptionBudget>(object)) return 0;
  const bool groups_pods = std::holds_alternative<Namespace>(object) ||
                           std::holds_alternative<Service>(object) ||
                           std::holds_alternative<Workload>(object);
  return groups_pods ? kSelectionChanged : kStorageChanged;
}

}  // namespace

void Placer::absorb(Update update) {
  originals_.keep(update);
  if (Pod* pod = std::get_if<Pod>(&update.object)) return absorb(*pod, update);
  if (Object* object = std::get_if<Object>(&update.object)) {
    volumes_.amend(*object, update.gone);
    notice(changes_by(*object));
  }
  // A node's heartbeat leaves the revision alone.
  const bool is_node = std::holds_alternative<Node>(update.object);
  const std::uint64_t revision = cluster_.revision();
  apply(std::move(update), cluster_);
  if (is_node && cluster_.revision() != revision) notice(kNodesChanged);
  // Extenders learn of a node's devices from its annotations.
  if (is_node && !engine_.config().extenders.empty()) queue_.notice_unknown();
}

void Placer::absorb(Pod& pod, Update& update) {
  static const Pod kNobody;
  const std::optional<PodId> id = cluster_.pods().find(pod.ns, pod.name);
  const Pod& before = id ? cluster_.pod(*id) : kNobody;
  const bool is_same = !update.gone && before.uid == pod.uid;
  const bool is_ours =
      !update.gone && pod.is_waiting() && engine_.config().profile_for(pod) != nullptr;

  SharedPendingPod pending;
  if (const auto found = id ? pods_.find(*id) : pods_.end(); found != pods_.end()) {
    pending = found->second;
  }
  // One that has gone gives back what was reserved for it.
  if (pending && !is_same && pending->stage != PendingPod::Stage::kQueued) release(*pending);
  if (pending && !(is_same && is_ours)) dismiss(*std::exchange(pending, nullptr));
  if (pending) amend(*pending, pod, update);
  if (!is_same) {
    evictor_.forget(before.uid);
    originals_.forget_pod(before.uid);
  }
  evictor_.amend(pod);
  notice(changes_between(before, pod));
  if (pending && (before.spec != pod.spec || before.labels != pod.labels ||
                  before.generation != pod.generation)) {
    if (!before.spec->gates.empty()) pending->queued_at = now_();
    pending->has_changed = true;
    queue_.wake(*id);
  }

  if (is_ours && !pending) return admit(cluster_.put(std::move(pod)), update);
  apply(std::move(update), cluster_);
  if (!pending) return;
  settle_doubt(pending);
  reporter_.report(pending);
}

void Placer::amend(PendingPod& pending, Pod& pod, const Update& update) {
  pending.version = update.version;
  pending.ref.generation = pod.generation;
  pending.shown = {update.unscheduled, update.observed_generation, pod.nominated_node};
  if (!pending.is_unreported) pending.status = pending.shown;
  pod.assumed = pending.stage != PendingPod::Stage::kQueued;
  pod.node = pod.assumed ? pending.node : Symbol();
  pod.nominated_node = pod.assumed ? Symbol() : pending.status.nominated_node;
}

void Placer::admit(PodId id, const Update& update) {
  const Pod& pod = cluster_.pod(id);
  const PodStatus shown{update.unscheduled, update.observed_generation, pod.nominated_node};
  const auto pending = std::make_shared<PendingPod>(
      PendingPod{.id = id,
                 .ref = PodRef(pod),
                 .scheduler = engine_.config().profile_for(pod)->name(),
                 .version = update.version,
                 .shown = shown,
                 .status = shown,
                 .queued_at = now_()});
  pods_.emplace(id, pending);
  queue_.add(id, rank_of(*pending));
}

void Placer::dismiss(PendingPod& pending) {
  pending.has_left = true;
  if (volumes_.cancel(pending)) notice(kStorageChanged);
  queue_.remove(pending.id);
  pods_.erase(pending.id);
}

}  // namespace berth::kube
