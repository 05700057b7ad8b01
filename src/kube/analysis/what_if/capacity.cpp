#include "kube/analysis/what_if/capacity.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "kube/admission/ownership.h"
#include "kube/admission/replicator.h"
#include "kube/analysis/lookup.h"
#include "kube/scheduler/groups/gang_decision.h"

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

bool reaches_other_nodes(const Cluster& cluster, const Pod& pod, const Config& config) {
  const Profile* profile = config.profile_for(pod);
  return profile != nullptr && profile->traits(cluster, pod).reaches_other_nodes;
}

class Filler {
 public:
  Filler(Simulation& simulation, std::span<const Subject> subjects)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        trial_(cluster_),
        server_(cluster_) {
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
      const Submission submission = simulation_.submit(server_, copier.next());
      const std::optional<PodId> id = submission.pod;
      if (!id && skipped) return std::nullopt;
      if (id && cluster_.pod(*id).is_waiting()) {
        skipped = may_skip_scores &&
                  !reaches_other_nodes(cluster_, cluster_.pod(*id), simulation_.engine().config());
        // The last pod's node is tried first, as that is quicker than filtering them all.
        const bool has_followed = skipped && !hosts.empty() &&
                                  place_on(cluster_, simulation_.engine(), *id, hosts.back());
        if (!has_followed) simulation_.place(*id, {.scores = !skipped});
      }
      const std::optional<HostId> host = id ? cluster_.host_of(*id) : std::nullopt;
      if (!host) {
        stop_at(copier, submission);
        break;
      }
      if (const Symbol trouble = simulation_.trouble_on_node(*id); !trouble.empty()) {
        if (skipped) return std::nullopt;
        stop_at(copier, {.refusal = trouble});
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
  void stop_at(const Copier& copier, const Submission& submission) {
    result_.stopped = copier.reference();
    result_.limited_by = submission.refusal;
    if (!submission.pod) return;
    const Decision decision = decide_in_group(cluster_, simulation_.engine(), *submission.pod);
    result_.limited_by = Symbol(decision.message());
    result_.unsupported = decision.status() == Status::kUnsupported;
    for (const PodId victim : decision.victims()) {
      result_.victims.push_back(cluster_.pod(victim).full_name());
    }
  }

  Simulation& simulation_;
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
  if (const Workload* workload = resolve_workload(cluster, text, ns)) {
    if (workload->kind == WorkloadKind::kDaemonSet) throw refuse();
    if (workload->role.empty()) return workload;
  }
  const PodOrReplicas named = resolve_pods(cluster, text, ns);
  if (const auto* job = std::get_if<Replicas>(&named); job != nullptr && job->is_composite) {
    throw InputError(fmt::format(
        "{} has several parts, and berth cannot count copies of it. Give `berth schedule` a "
        "manifest of the size that you want",
        job->reference()));
  }
  const PodId id = resolve_pod(cluster, text, ns);
  if (belongs_to_node(cluster.pod(id))) throw refuse();
  return id;
}

Capacity capacity(Scenario& scenario, std::span<const Subject> subjects) {
  Simulation simulation(scenario);
  const Backlog backlog = simulation.settle();
  std::optional<Capacity> result = Filler(simulation, subjects).run(subjects.size() == 1);
  if (!result) result = Filler(simulation, subjects).run(/*may_skip_scores=*/false);
  result->backlog = backlog;
  return std::move(*result);
}

}  // namespace berth::kube::what_if
