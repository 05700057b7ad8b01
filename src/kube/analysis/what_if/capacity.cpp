#include "kube/analysis/what_if/capacity.h"

#include <fmt/core.h>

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

// The node of one more pod. If there is none, the result is told why.
std::optional<HostId> add_copy(Rehearsal& rehearsal, ApiServer& server, Copier& copier,
                               Capacity& result) {
  const Cluster& cluster = rehearsal.cluster();
  const auto [id, refusal] = rehearsal.submit(server, copier.next());
  if (id && (cluster.pod(*id).holds_room() || rehearsal.place(*id))) return cluster.host_of(*id);
  result.stopped = copier.reference();
  result.limited_by = refusal;
  if (!id) return std::nullopt;
  const Decision decision = rehearsal.engine().decide(cluster.pod(*id));
  result.limited_by = decision.message;
  for (const PodId victim : decision.victims) {
    result.victims.push_back(cluster.pod(victim).full_name());
  }
  return std::nullopt;
}

}  // namespace

Subject find_subject(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  const auto refuse = [&] {
    return InputError(fmt::format("{} runs once on a node, so it cannot have more replicas", text));
  };
  if (const Workload* workload = find_workload(cluster.catalog(), text, ns)) {
    if (workload->kind == WorkloadKind::kDaemonSet) throw refuse();
    return workload;
  }
  const PodId id = find_pod(cluster, text, ns);
  if (belongs_to_node(cluster.pod(id))) throw refuse();
  return id;
}

Capacity capacity(Situation& situation, std::span<const Subject> subjects) {
  Rehearsal rehearsal(situation);
  Cluster& cluster = rehearsal.cluster();
  Capacity result{.backlog = rehearsal.settle()};
  // A subject that is named twice has one copier, so that its pods are of one revision.
  std::map<Subject, Copier> copiers;
  std::vector<Copier*> members;
  for (const Subject& subject : subjects) {
    members.push_back(&copiers.try_emplace(subject, cluster, subject).first->second);
    result.subjects.push_back(members.back()->reference());
  }

  ApiServer server(cluster);
  std::vector<HostId> hosts;
  while (std::ssize(hosts) < kMostCopies) {
    const auto host = add_copy(rehearsal, server, *members[hosts.size() % members.size()], result);
    if (!host) break;
    hosts.push_back(*host);
  }
  if (result.stopped.empty()) {
    result.limited_by = Symbol(fmt::format("berth stops counting at {} new pods", kMostCopies));
  }
  result.replicas = std::ssize(hosts) / std::ssize(members);
  hosts.resize(hosts.size() - hosts.size() % members.size());
  result.nodes = count_per_node(cluster, hosts);
  return result;
}

}  // namespace berth::kube::what_if
