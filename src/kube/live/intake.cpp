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
  if (after.holds_room() && (!is_same || !before.holds_room() || before.labels != after.labels ||
                             before.is_terminating() != after.is_terminating())) {
    changes |= kCompanyChanged;
  }
  return changes;
}

Changes changes_by(const Object& object) {
  if (std::holds_alternative<DisruptionBudget>(object)) return 0;
  const bool groups_pods = std::holds_alternative<Namespace>(object) ||
                           std::holds_alternative<Service>(object) ||
                           std::holds_alternative<Workload>(object);
  return groups_pods ? kCompanyChanged : kStorageChanged;
}

}  // namespace

void Placer::absorb(Update update) {
  if (Pod* pod = std::get_if<Pod>(&update.object)) return absorb(*pod, update);
  if (Object* object = std::get_if<Object>(&update.object)) {
    volumes_.amend(*object, update.gone);
    notice(changes_by(*object));
  }
  // A node's heartbeat leaves the revision alone.
  const std::uint64_t revision = cluster_.revision();
  apply(std::move(update), cluster_);
  if (cluster_.revision() != revision) notice(kNodesChanged);
}

void Placer::absorb(Pod& pod, Update& update) {
  static const Pod kNobody;
  const std::optional<PodId> id = cluster_.pods().find(pod.ns, pod.name);
  const Pod& before = id ? cluster_.pod(*id) : kNobody;
  const bool is_same = !update.gone && before.uid == pod.uid;
  const bool is_ours =
      !update.gone && pod.is_waiting() && engine_.config().profile_for(pod) != nullptr;

  SharedApplicant applicant;
  if (const auto found = id ? applicants_.find(*id) : applicants_.end();
      found != applicants_.end()) {
    applicant = found->second;
  }
  if (applicant && !(is_same && is_ours)) dismiss(*std::exchange(applicant, nullptr));
  if (applicant) amend(*applicant, pod, update);
  if (!is_same) evictor_.forget(before.uid);
  evictor_.amend(pod);
  notice(changes_between(before, pod));
  if (applicant && (before.spec != pod.spec || before.labels != pod.labels ||
                    before.generation != pod.generation)) {
    if (!before.spec->gates.empty()) applicant->queued_at = Clock::now();
    applicant->has_changed = true;
    queue_.wake(*id);
  }

  if (is_ours && !applicant) return admit(cluster_.put(std::move(pod)), update);
  apply(std::move(update), cluster_);
  if (!applicant) return;
  settle_doubt(*applicant);
  reporter_.report(applicant);
}

void Placer::amend(Applicant& applicant, Pod& pod, const Update& update) {
  applicant.version = update.version;
  applicant.ref.generation = pod.generation;
  applicant.shown = {update.unscheduled, update.observed_generation, pod.nominated_node};
  if (!applicant.is_unreported) applicant.status = applicant.shown;
  pod.assumed = applicant.stage != Applicant::Stage::kQueued;
  pod.node = pod.assumed ? applicant.node : Symbol();
  pod.nominated_node = pod.assumed ? Symbol() : applicant.status.nominated_node;
}

void Placer::admit(PodId id, const Update& update) {
  const Pod& pod = cluster_.pod(id);
  const PodStatus shown{update.unscheduled, update.observed_generation, pod.nominated_node};
  const auto applicant =
      std::make_shared<Applicant>(Applicant{.id = id,
                                            .ref = PodRef(pod),
                                            .scheduler = engine_.config().profile_for(pod)->name(),
                                            .version = update.version,
                                            .shown = shown,
                                            .status = shown});
  applicants_.emplace(id, applicant);
  queue_.add(id, rank_of(*applicant));
}

void Placer::dismiss(Applicant& applicant) {
  applicant.has_left = true;
  if (volumes_.cancel(applicant)) notice(kStorageChanged);
  queue_.remove(applicant.id);
  applicants_.erase(applicant.id);
}

}  // namespace berth::kube
