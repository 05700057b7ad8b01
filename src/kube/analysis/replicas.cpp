#include "kube/analysis/replicas.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/admission/ownership.h"

namespace berth::kube {
namespace {

void add_replica(const Cluster& cluster, PodId id, Replicas& replicas) {
  const Pod& pod = cluster.pod(id);
  // A StatefulSet's pod comes back under its name, and none is made beside it meanwhile.
  const bool is_leaving = pod.is_terminating() && pod.controller->kind != "StatefulSet";
  // One that a kubelet has rejected only in these books still stands for a replica.
  const bool is_over = pod.is_finished() && pod.origin == Origin::kCluster;
  (is_leaving || is_over ? replicas.past : replicas.pods).push_back(id);
}

// The training job that the pod is part of, if its controller is only one of that job's parts.
std::optional<Controller> job_above(const Catalog& catalog, const Pod& pod) {
  static const auto kinds = std::to_array<std::pair<Symbol, Symbol>>(
      {{Symbol("jobset.sigs.k8s.io/jobset-name"), Symbol("JobSet")},
       {Symbol("leaderworkerset.sigs.k8s.io/name"), Symbol("LeaderWorkerSet")}});
  if (const Workload* role = workload_of(catalog, pod); role != nullptr && !role->role.empty()) {
    return Controller{role->custom_kind, role->role->job};
  }
  for (const auto& [label, kind] : kinds) {
    if (const Symbol* name = pod.labels->find(label)) return Controller{kind, *name};
  }
  return std::nullopt;
}

// The pod's controller, then the owners above it that the input has or the names give away.
std::vector<Controller> owners_of(const Catalog& catalog, const Pod& pod) {
  if (pod.controller.empty() || pod.is_static) return {};
  const Controller& own = *pod.controller;
  if (const std::optional<Controller> job = job_above(catalog, pod)) return {own, *job};
  if (const Workload* known = catalog.find(pod.ns, own)) {
    if (known->controller.empty()) return {own};
    return {own, *known->controller};
  }
  const std::string& name = own.name.str();
  const std::size_t dash = name.rfind('-');
  if (dash == std::string::npos) return {own};
  const Symbol stem(name.substr(0, dash));
  const std::string suffix = name.substr(dash + 1);
  const auto has_suffix_as = [&](const char* label) {
    const Symbol* value = pod.labels->find(Symbol(label));
    return value != nullptr && *value == suffix;
  };
  if (own.kind == "ReplicaSet") {
    if (has_suffix_as("rollouts-pod-template-hash")) return {own, {Symbol("Rollout"), stem}};
    return {own, {Symbol("Deployment"), stem}};
  }
  if (own.kind == "ReplicationController" && pod.labels->find(Symbol("deploymentconfig"))) {
    return {own, {Symbol("DeploymentConfig"), stem}};
  }
  // A CronJob names each run for its time, in minutes since 1970.
  constexpr std::int64_t kLongAgo = 20'000'000;
  if (own.kind == "Job" && parse_integer(suffix) > kLongAgo) {
    return {own, {Symbol("CronJob"), stem}};
  }
  return {own};
}

}  // namespace

bool spells_kind(std::string_view text, const Symbol& kind) {
  if (const std::optional<WorkloadKind> built_in = parse_workload_kind(text)) {
    return kind == to_string(*built_in);
  }
  const std::string given = absl::AsciiStrToLower(std::string(text.substr(0, text.find('.'))));
  const std::string lower = absl::AsciiStrToLower(kind.str());
  // A TrainJob runs as a JobSet of its name.
  constexpr auto kAliases =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"lws", "leaderworkerset"},
                                                                    {"vcjob", "job"},
                                                                    {"vj", "job"},
                                                                    {"pg", "podgroup"},
                                                                    {"trainjob", "jobset"}});
  if (std::ranges::count(kAliases, std::pair<std::string_view, std::string_view>(given, lower)) !=
      0) {
    return true;
  }
  return given == lower || given == lower + "s" || given == lower + "es";
}

std::string Replicas::reference() const { return reference_to(kind.str(), name); }

std::int64_t Replicas::wanted() const {
  const bool counts = workload != nullptr && workload->most_new_pods;
  return std::max(std::ssize(pods), counts ? workload->replicas : 0);
}

PodId Replicas::first(const Cluster& cluster) const {
  return *std::ranges::min_element(pods.empty() ? past : pods, {},
                                   [&](PodId id) { return cluster.pod(id).holds_room(); });
}

Replicas replicas_owned_by(const Cluster& cluster, std::string_view kind, const Name& name) {
  Replicas replicas{.name = name};
  cluster.pods().for_each([&](PodId id, const Pod& pod) {
    if (pod.ns != name.ns || pod.controller.empty()) return;
    const bool may_be_owned = pod.controller->name.str().starts_with(name.name.str()) ||
                              !cluster.catalog().all<Workload>().empty();
    if (!may_be_owned) return;
    for (const Controller& owner : owners_of(cluster.catalog(), pod)) {
      if (owner.name != name.name || !spells_kind(kind, owner.kind)) continue;
      replicas.kind = owner.kind;
      replicas.is_composite |= owner != *pod.controller && job_above(cluster.catalog(), pod);
      return add_replica(cluster, id, replicas);
    }
  });
  return replicas;
}

Replicas members_named(const Cluster& cluster, const Name& name) {
  Replicas replicas{.name = name, .is_composite = true};
  for (const auto& [group, members] : cluster.groups()) {
    const Membership& membership = *cluster.pod(members.front()).spec->group;
    const bool is_named = membership.name == name.name ||
                          membership.object == group_key(membership.dialect, name.name.str());
    if (group.ns != name.ns || !is_named) continue;
    replicas.kind = Symbol("PodGroup");
    for (const PodId id : members) add_replica(cluster, id, replicas);
  }
  std::ranges::sort(replicas.pods);
  return replicas;
}

Replicas replicas_of(const Cluster& cluster, const Workload& workload) {
  Replicas replicas;
  const std::vector<PodId> own = std::move(pods_by_workload(cluster)[&workload]);
  for (const PodId id : own) add_replica(cluster, id, replicas);
  // A ReplicaSet's pods count as its Deployment's, and a CronJob's as its Jobs'.
  if (own.empty()) replicas = replicas_owned_by(cluster, workload.kind_name(), workload.name);
  replicas.kind = Symbol(workload.kind_name());
  replicas.name = workload.name;
  replicas.workload = &workload;
  return replicas;
}

bool is_derived(const Workload& workload) {
  return !workload.controller.empty() && workload.controller->kind != "CronJob";
}

Replicas replicas_of(const Cluster& cluster, PodId id) {
  const Pod& pod = cluster.pod(id);
  const Workload* workload = workload_of(cluster.catalog(), pod);
  if (workload != nullptr && !is_derived(*workload) && workload->role.empty()) {
    return replicas_of(cluster, *workload);
  }
  const std::vector<Controller> owners = owners_of(cluster.catalog(), pod);
  if (owners.empty() && !pod.spec->group.empty()) {
    return members_named(cluster, {pod.ns, pod.spec->group->name});
  }
  if (owners.empty()) return {Symbol("Pod"), {pod.ns, Symbol(pod.name)}, nullptr, {id}};
  // A ReplicaSet may have a dash in its name and no Deployment.
  const bool is_direct = owners.back().kind == "CronJob" || (owners.back().kind == "Deployment" &&
                                                             !pod.labels->find(kTemplateHashLabel));
  const Controller& owner = is_direct ? owners.front() : owners.back();
  return replicas_owned_by(cluster, owner.kind.str(), {pod.ns, owner.name});
}

}  // namespace berth::kube
