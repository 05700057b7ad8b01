#include "kube/analysis/what_if/capacity.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "kube/admission/ownership.h"
#include "kube/admission/replicator.h"
#include "kube/analysis/lookup.h"

namespace berth::kube::what_if {
namespace {

// Makes the further pods of one subject.
class Copier {
 public:
  Copier(Cluster& cluster, const Subject& subject) : cluster_(cluster) {
    if (const auto* id = std::get_if<PodId>(&subject)) {
      const Pod& pod = cluster.pod(*id);
      reference_ = "pod/" + pod.full_name();
      model_ = {.name = pod.name,
                .ns = pod.ns,
                .labels = pod.labels,
                .spec = pod.spec,
                .controller = pod.controller,
                .priority = pod.priority,
                .phase = pod.phase == Phase::kNew ? Phase::kNew : Phase::kPending,
                .may_preempt = pod.may_preempt};
      return;
    }
    const Workload* workload = std::get<const Workload*>(subject);
    reference_ = workload->reference();
    replicator_.emplace(cluster, *workload,
                        youngest_of(cluster, pods_by_workload(cluster)[workload]));
  }

  const std::string& reference() const { return reference_; }

  Pod next() {
    if (replicator_) return replicator_->next();
    Pod copy = model_;
    do {
      copy.name = fmt::format("{}-{}", model_.name, ++serial_);
    } while (cluster_.pods().find(copy.ns, copy.name));
    return copy;
  }

 private:
  const Cluster& cluster_;
  std::string reference_;
  std::optional<Replicator> replicator_;
  Pod model_;
  std::int64_t serial_ = 0;
};

// Whether one copy can change what fits on another node than its own.
bool reaches_across_nodes(const Pod& pod, const Config& config) {
  const PodSpec& spec = *pod.spec;
  const Profile* profile = config.profile_for(pod);
  const bool spreads_by_default = profile != nullptr && profile->settings().spread.defaults &&
                                  !profile->settings().spread.defaults->hard.list.empty();
  return spreads_by_default || !spec.spread->hard.list.empty() || !spec.mounts.empty() ||
         std::ranges::any_of(*spec.pod_affinity, [](const AffinityTerm& term) {
           return term.kind != AffinityTerm::Kind::kPreferred;
         });
}

class Filler {
 public:
  Filler(Rehearsal& rehearsal, std::span<const Subject> subjects)
      : rehearsal_(rehearsal), cluster_(rehearsal.cluster()), trial_(cluster_), server_(cluster_) {
    for (const Subject& subject : subjects) {
      members_.push_back(&copiers_.try_emplace(subject, cluster_, subject).first->second);
      result_.subjects.push_back(members_.back()->reference());
    }
  }

  // Like pods that only take up room end by filling every node, whichever they take first. So they
  // need no scores, unless they are turned away before that: then this gives nothing.
  std::optional<Capacity> run(bool may_skip_scores) && {
    std::vector<HostId> hosts;
    bool skipped = false;
    while (std::ssize(hosts) < kMostCopies) {
      Copier& copier = *members_[hosts.size() % members_.size()];
      const Submission submission = rehearsal_.submit(server_, copier.next());
      const std::optional<PodId> id = submission.pod;
      if (!id && skipped) return std::nullopt;
      if (id && cluster_.pod(*id).is_waiting()) {
        skipped = may_skip_scores &&
                  !reaches_across_nodes(cluster_.pod(*id), rehearsal_.engine().config());
        skipped ? pile_up(*id, hosts) : void(rehearsal_.place(*id));
      }
      const std::optional<HostId> host = id ? cluster_.host_of(*id) : std::nullopt;
      if (!host) {
        stop_at(copier, submission);
        break;
      }
      hosts.push_back(*host);
    }
    if (result_.stopped.empty()) {
      result_.limited_by = Symbol(fmt::format("berth stops counting at {} new pods", kMostCopies));
    }
    result_.replicas = std::ssize(hosts) / std::ssize(members_);
    hosts.resize(hosts.size() - hosts.size() % members_.size());
    result_.nodes = count_per_node(cluster_, hosts);
    return std::move(result_);
  }

 private:
  // The last pod's node is tried first, as that is quicker than filtering them all.
  void pile_up(PodId id, std::span<const HostId> taken) {
    if (taken.empty() || !commit(cluster_, rehearsal_.engine(), id, {.host = taken.back()})) {
      rehearsal_.place_anywhere(id);
    }
  }

  void stop_at(const Copier& copier, const Submission& submission) {
    result_.stopped = copier.reference();
    result_.limited_by = submission.refusal;
    if (!submission.pod) return;
    const Decision decision = rehearsal_.engine().decide(cluster_.pod(*submission.pod));
    result_.limited_by = decision.message;
    result_.unsupported = decision.status == Status::kUnsupported;
    for (const PodId victim : decision.victims) {
      result_.victims.push_back(cluster_.pod(victim).full_name());
    }
  }

  Rehearsal& rehearsal_;
  Cluster& cluster_;
  Cluster::Trial trial_;
  ApiServer server_;
  // A subject that is named twice has one copier, so that its pods are of one revision.
  std::map<Subject, Copier> copiers_;
  std::vector<Copier*> members_;
  Capacity result_;
};

}  // namespace

Subject find_subject(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  const auto refuse = [&] {
    return InputError(fmt::format("{} runs once on a node, so it cannot have more replicas", text));
  };
  if (const Workload* workload = find_workload(cluster, text, ns)) {
    if (workload->kind == WorkloadKind::kDaemonSet) throw refuse();
    return workload;
  }
  const PodId id = find_pod(cluster, text, ns);
  if (belongs_to_node(cluster.pod(id))) throw refuse();
  return id;
}

Capacity capacity(Situation& situation, std::span<const Subject> subjects) {
  Rehearsal rehearsal(situation);
  const Backlog backlog = rehearsal.settle();
  std::optional<Capacity> result = Filler(rehearsal, subjects).run(subjects.size() == 1);
  if (!result) result = Filler(rehearsal, subjects).run(/*may_skip_scores=*/false);
  result->backlog = backlog;
  return std::move(*result);
}

}  // namespace berth::kube::what_if
