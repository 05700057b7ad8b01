#include "kube/analysis/what_if/capacity.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/admission/device_claims.h"
#include "kube/admission/ownership.h"
#include "kube/scheduler/groups/gang_decision.h"

namespace berth::kube::what_if {
namespace {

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
    OwnedPods owned = pods_by_workload(cluster_);
    for (const Subject& subject : subjects) {
      const auto* workload = std::get_if<const Workload*>(&subject);
      const std::vector<PodId>& pods = owned[workload != nullptr ? *workload : nullptr];
      members_.push_back(&copiers_.try_emplace(subject, cluster_, subject, pods).first->second);
      result_.subjects.push_back(members_.back()->reference());
    }
  }

  // Equal pods that only take up room fill every node in the end, in whatever order, so they need
  // no scores. If one is turned away before that, the order matters, and this returns nullopt.
  std::optional<Capacity> run(bool may_skip_scores, const OnResult& on_result) && {
    std::vector<HostId> hosts;
    bool skipped = false;
    while (std::ssize(hosts) < kMostCopies) {
      Copier& copier = *members_[hosts.size() % members_.size()];
      const Submission submission = submit(copier.next());
      const std::optional<PodId> id = submission.pod;
      if (!id && skipped) return std::nullopt;
      if (id) made_.push_back(*id);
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
    if (on_result) {
      keep_whole_sets(hosts.size());
      on_result();
    }
    return std::move(result_);
  }

 private:
  // A kubelet evicts other pods for a critical pod that names its node. That is not free room.
  Submission submit(Pod pod) {
    if (pod.node.empty()) return simulation_.submit(server_, std::move(pod));
    Submission submission;
    const bool is_kept = simulation_.attempt([&] {
      submission = simulation_.submit(server_, std::move(pod));
      return submission.victims.empty();
    });
    if (is_kept) return submission;
    for (const PodId victim : submission.victims) {
      result_.victims.push_back(cluster_.pod(victim).full_name());
    }
    return {.refusal = Symbol("the node that it names has no room for it")};
  }

  void keep_whole_sets(std::size_t pods) {
    for (const PodId id : std::span(made_).subspan(pods)) remove_pod(cluster_, id);
    for (const auto& [subject, copier] : copiers_) {
      const auto* workload = std::get_if<const Workload*>(&subject);
      if (workload == nullptr) continue;
      Workload scaled = **workload;
      scaled.replicas += result_.replicas * std::ranges::count(members_, &copier);
      cluster_.put(Object(std::move(scaled)));
    }
  }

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
  std::vector<PodId> made_;
  Capacity result_;
};

}  // namespace

Capacity capacity(Scenario& scenario, std::span<const Subject> subjects,
                  const OnResult& on_result) {
  Simulation simulation(scenario);
  const Backlog backlog = simulation.settle();
  std::optional<Capacity> result =
      Filler(simulation, subjects).run(subjects.size() == 1, on_result);
  if (!result) result = Filler(simulation, subjects).run(/*may_skip_scores=*/false, on_result);
  result->backlog = backlog;
  return std::move(*result);
}

}  // namespace berth::kube::what_if
