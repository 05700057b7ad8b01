#include "kube/analysis/what_if/copier.h"

#include <fmt/core.h>

#include "base/error.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/lookup.h"
#include "kube/analysis/ties.h"

namespace berth::kube::what_if {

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

Copier::Copier(Cluster& cluster, const Subject& subject, std::span<const PodId> pods)
    : cluster_(cluster) {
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
  replicator_.emplace(cluster, *workload, youngest_of(cluster, pods));
}

Pod Copier::next() {
  if (replicator_) return replicator_->next();
  Pod copy = model_;
  do {
    copy.name = fmt::format("{}-{}", model_.name, ++serial_);
  } while (cluster_.pods().find(copy.ns, copy.name));
  return copy;
}

}  // namespace berth::kube::what_if
