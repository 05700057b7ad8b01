#include "kube/live/placer.h"

#include <algorithm>

#include "base/log.h"
#include "kube/scheduler/batch.h"

namespace berth::kube {
namespace {

Changes changes_that_may_help(const Pod& pod, const Decision& decision) {
  const auto any_of = [&](std::initializer_list<Cause> causes) {
    return std::ranges::any_of(causes, [&](Cause cause) { return decision.has_cause(cause); });
  };
  Changes changes = kNodesChanged;
  if (any_of({Cause::kInsufficient, Cause::kHostPort})) changes |= kRoomFreed;
  if (any_of({Cause::kSpreadSkew, Cause::kPodAffinity, Cause::kPodAntiAffinity,
              Cause::kOthersAntiAffinity})) {
    changes |= kRoomFreed | kCompanyChanged;
  }
  if (!pod.spec->mounts.empty()) changes |= kRoomFreed | kStorageChanged;
  return changes;
}

}  // namespace

Placer::Placer(const Parts& parts)
    : cluster_(parts.cluster),
      engine_(parts.engine),
      holds_(parts.holds),
      journal_(parts.journal),
      outbox_(parts.outbox),
      reporter_(parts.reporter),
      meters_(parts.meters),
      evictor_(cluster_, outbox_, reporter_, [this] { notice(kRoomFreed); }),
      volumes_(cluster_, outbox_,
               [this](const SharedApplicant& applicant, const std::optional<std::string>& failure) {
                 if (!failure) return bind(applicant);
                 release(*applicant);
                 fail(applicant,
                      "running PreBind plugin \"VolumeBinding\": binding volumes: " + *failure);
               }) {}

const Applicant* Placer::find(PodId id) const {
  const auto found = applicants_.find(id);
  return found != applicants_.end() ? found->second.get() : nullptr;
}

bool Placer::place_next() {
  const std::optional<PodId> id = queue_.pop(Clock::now());
  if (!id) return false;
  const SharedApplicant applicant = applicants_.at(*id);
  ++applicant->attempts;
  applicant->attempted_at = Clock::now();
  const Pod& pod = cluster_.pod(*id);
  if (pod.failure->reason == kUnreadable) {
    fail(applicant, "berth cannot read the pod: " + pod.failure->message);
  } else {
    attempt(applicant);
  }
  return true;
}

void Placer::attempt(const SharedApplicant& applicant) {
  const Pod& pod = cluster_.pod(applicant->id);
  Decision decision = engine_.decide(pod);
  if (decision.status == Status::kGated) {
    // The API server has given it its condition, and its wait is not the scheduler's doing.
    applicant->attempts = 0;
    return queue_.gate(applicant->id, rank_of(*applicant));
  }
  if (holds_.size() != 0 && decision.has_cause(Cause::kInsufficient)) discount_holds(pod, decision);
  meters_.algorithm_seconds({}, seconds_since(applicant->attempted_at));
  if (!decision.fits_now()) {
    journal_.record(pod, {decision});
    return leave_waiting(applicant, decision);
  }
  journal_.record(pod, engine_.examine(pod));
  assume(applicant, decision);
}

// A hold is a guess, and no pod is evicted for a guess.
void Placer::discount_holds(const Pod& pod, Decision& decision) {
  if (!decision.victims.empty()) {
    const bool is_held = !cluster_.hold_on(*decision.host).empty();
    const Cluster::Trial trial(cluster_);
    holds_.lift();
    const Decision plain = engine_.decide(pod);
    if (!plain.fits_now() && (!is_held || plain.victims == decision.victims)) return;
    decision.status = Status::kUnschedulable;
    decision.host.reset();
    decision.victims.clear();
  }
  decision.message = Symbol(decision.message.str() + holds_.note());
}

void Placer::leave_waiting(const SharedApplicant& applicant, const Decision& decision) {
  const Pod& pod = cluster_.pod(applicant->id);
  // Autoscalers add nodes for a pod that is Unschedulable, which would not help one of these.
  const bool is_unsupported = decision.status == Status::kUnsupported;
  const bool may_preempt =
      !is_unsupported && pod.may_preempt && engine_.config().profile_for(pod)->preempts();
  if (may_preempt) meters_.preemptions({}, 1);
  if (decision.host) {
    preempt(applicant, decision);
  } else if (!decision.keeps_nomination) {
    nominate(*applicant, {});
  }
  count_attempt(*applicant, is_unsupported ? "error" : "unschedulable");
  reporter_.fail(applicant,
                 {is_unsupported ? "SchedulerError" : "Unschedulable", decision.message.str()});
  queue_.park(applicant->id, rank_of(*applicant), backoff_end(*applicant),
              is_unsupported ? 0 : changes_that_may_help(pod, decision));
}

void Placer::preempt(const SharedApplicant& applicant, const Decision& decision) {
  meters_.victims({}, static_cast<double>(decision.victims.size()));
  for (const PodId victim : decision.victims) evictor_.evict(victim, *applicant);

  // Lesser pods that were promised room there may no longer get it.
  const std::span<const PodId> promised = cluster_.nominees_on(*decision.host);
  for (const PodId id : std::vector(promised.begin(), promised.end())) {
    const auto found = applicants_.find(id);
    if (found == applicants_.end() ||
        cluster_.pod(id).priority >= cluster_.pod(applicant->id).priority) {
      continue;
    }
    nominate(*found->second, {});
    found->second->is_unreported = true;
    reporter_.report(found->second);
    queue_.wake(id);
  }
  nominate(*applicant, cluster_.node(*decision.host).name);
}

void Placer::nominate(Applicant& applicant, const Symbol& node) {
  applicant.status.nominated_node = node;
  const Symbol before = cluster_.pod(applicant.id).nominated_node;
  if (before == node) return;
  cluster_.update(applicant.id, [&](Pod& pod) { pod.nominated_node = node; });
  if (!before.empty()) notice(kRoomFreed);
}

// For trouble that no change to the cluster need announce the end of.
void Placer::fail(const SharedApplicant& applicant, const std::string& message) {
  if (applicant->status.unscheduled->message != message) {
    log(LogLevel::kWarning, applicant->ref.name.str() + ": " + message);
  }
  count_attempt(*applicant, "error");
  journal_.record_error(cluster_.pod(applicant->id), message);
  nominate(*applicant, {});
  reporter_.fail(applicant, {"SchedulerError", message});
  queue_.back_off(applicant->id, rank_of(*applicant), backoff_end(*applicant));
}

void Placer::stand_down(const std::string& why) {
  volumes_.fail_all(why);
  outbox_.abandon(why);
  for (const auto& [id, applicant] : applicants_) {
    if (applicant->stage != Applicant::Stage::kQueued) continue;
    applicant->is_unreported = false;
    nominate(*applicant, applicant->shown.nominated_node);
    applicant->status = applicant->shown;
  }
  // Whatever another leader makes of them, the next term starts by looking at them all.
  notice(kAnyChange);
}

void Placer::count_attempt(const Applicant& applicant, const std::string& result) {
  const http::Labels labels{{"profile", std::string(applicant.scheduler)}, {"result", result}};
  meters_.attempts(labels, 1);
  meters_.attempt_seconds(labels, seconds_since(applicant.attempted_at));
}

Queue::Rank Placer::rank_of(const Applicant& applicant) const {
  return queue_rank(cluster_.pod(applicant.id));
}

Clock::time_point Placer::backoff_end(const Applicant& applicant) const {
  const Config& config = engine_.config();
  const int doublings = std::clamp(applicant.attempts - 1, 0, 30);
  return Clock::now() + std::chrono::seconds(std::min(config.initial_backoff_seconds << doublings,
                                                      config.max_backoff_seconds));
}

}  // namespace berth::kube
