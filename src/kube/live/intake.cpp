// How the API server's news enters the books and the queue.

#include "kube/cluster/pod_claims.h"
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
  if (std::holds_alternative<ResourceSlice>(object) ||
      std::holds_alternative<DeviceTaintRule>(object)) {
    return kDevicesChanged;
  }
  // A class may stand in for an extended resource, as if the nodes had gained that.
  if (std::holds_alternative<DeviceClass>(object)) return kDevicesChanged | kNodesChanged;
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
    if (const auto* claim = std::get_if<ResourceClaim>(object)) return absorb(*claim, update);
    if (const auto* group = std::get_if<PodGroup>(object)) return absorb(*group, update);
    prebinder_.volumes().amend(*object, update.gone);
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

void Placer::note_device_access(std::string_view claims_api, std::string_view gap) {
  if (!claims_api.empty()) prebinder_.devices().use_api(claims_api);
  if (device_gap_ == gap) return;
  device_gap_ = gap;
  notice(kDevicesChanged);
  for (const auto& [claim, id] : awaited_claims_) queue_.wake(id);
}

// Unless it frees devices, the news of a claim concerns only the pods that name it.
void Placer::absorb(const ResourceClaim& claim, Update& update) {
  const std::uint64_t revision = cluster_.revision();
  prebinder_.devices().absorb(claim, update.gone, update.version);
  if (cluster_.revision() == revision) return;
  for (auto next = awaited_claims_.lower_bound({claim.name, PodId{}});
       next != awaited_claims_.end() && next->first == claim.name; ++next) {
    queue_.wake(next->second);
  }
}

void Placer::absorb(const PodGroup& group, Update& update) {
  const Name key = group.key();
  const auto* known = cluster_.catalog().find<PodGroup>(key);
  const bool has_new_rules = update.gone || known == nullptr || known->entries != group.entries;
  apply(std::move(update), cluster_);
  // The groups of a Workload are named after it.
  for (auto next = cluster_.groups().lower_bound(key);
       next != cluster_.groups().end() && next->first.ns == key.ns &&
       next->first.name.str().starts_with(key.name.str());
       ++next) {
    if (cluster_.pod(next->second.front()).spec->group->object != key.name) continue;
    stirred_.insert(next->first);
    if (!has_new_rules) continue;
    if (kept_ && kept_->group == next->first) give_up_kept_room();
    wake_members(next->first);
  }
}

void Placer::stir(const Pod& pod) {
  if (!pod.spec->group.empty()) stirred_.insert(pod.group_id());
}

void Placer::await_claims(PendingPod& pending) {
  forget_awaited_claims(pending);
  const Pod& pod = cluster_.pod(pending.id);
  for (const PodClaim& entry : *pod.spec->resource_claims) {
    if (const auto name = claim_name(pod, entry)) pending.awaited_claims.push_back({pod.ns, *name});
  }
  if (const ResourceClaim* extended = find_extended_claim(cluster_, pod)) {
    pending.awaited_claims.push_back(extended->name);
  }
  for (const Name& name : pending.awaited_claims) awaited_claims_.emplace(name, pending.id);
}

void Placer::forget_awaited_claims(PendingPod& pending) {
  for (const Name& name : std::exchange(pending.awaited_claims, {})) {
    awaited_claims_.erase({name, pending.id});
  }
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
  if (pending && !(is_same && is_ours)) {
    if (pod.node.empty()) prebinder_.withdraw(*pending);
    dismiss(*std::exchange(pending, nullptr));
  }
  if (pending) amend(*pending, pod, update);
  if (!is_same) {
    evictor_.forget(before.uid);
    originals_.forget_pod(before.uid);
  }
  evictor_.amend(pod);
  notice(changes_between(before, pod));
  stir(before);
  stir(pod);
  // The rest may be too few now, and then must keep no room.
  if (before.is_waiting() && !before.spec->group.empty() &&
      (!is_same || !pod.is_waiting() || before.spec != pod.spec)) {
    wake_members(before.group_id());
  }
  if (pending && (before.spec != pod.spec || before.labels != pod.labels ||
                  before.generation != pod.generation)) {
    if (!before.spec->gates.empty()) pending->queued_at = now_();
    pending->has_changed = true;
    queue_.wake(*id);
  }
  if (pending && before.made_claims != pod.made_claims) queue_.wake(*id);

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
  pod.nominated_node = pod.assumed ? Symbol() : pending.promised_node();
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
  if (prebinder_.forget(pending)) notice(kStorageChanged);
  forget_awaited_claims(pending);
  queue_.remove(pending.id);
  pods_.erase(pending.id);
}

}  // namespace berth::kube
