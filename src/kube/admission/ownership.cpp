#include "kube/admission/ownership.h"

#include <absl/container/flat_hash_map.h>

#include "kube/cluster/selector_index.h"

namespace berth::kube {
namespace {

using enum WorkloadKind;

// "web" of "web-5d8f7c". Empty if there is no dash.
std::string_view stem(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  return name.substr(0, dash == std::string_view::npos ? 0 : dash);
}

const Workload* find_selecting(const Catalog& catalog, WorkloadKind kind, std::string_view name,
                               const Pod& pod) {
  const auto* found = catalog.find<Workload>(workload_key(kind, {pod.ns, Symbol(name)}));
  return found != nullptr && found->selector.matches(*pod.labels) ? found : nullptr;
}

// The workloads that take in a stray pod on its labels alone.
SelectorIndex<Workload> adopters_in(const Catalog& catalog) {
  SelectorIndex<Workload> adopters;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    const bool adopts = workload.kind == kReplicaSet || workload.kind == kDaemonSet ||
                        workload.kind == kReplicationController || workload.kind == kJob ||
                        workload.kind == kDeployment;
    if (adopts && !workload.selector.empty()) adopters.add(key.ns, workload.selector, workload);
  }
  return adopters;
}

const Workload* adopter_by_labels(const Catalog& catalog, const SelectorIndex<Workload>& adopters,
                                  const Pod& pod) {
  const Workload* first = nullptr;
  adopters.for_each_candidate(pod.ns, *pod.labels, [&](const Workload& workload) {
    if (workload.kind == kDeployment && pod.labels->find(kTemplateHashLabel) == nullptr) return;
    if (!workload.selector.matches(*pod.labels)) return;
    if (first == nullptr || workload.key() < first->key()) first = &workload;
  });
  const Workload* above = first != nullptr ? catalog.find(pod.ns, *first->controller) : nullptr;
  return above != nullptr ? above : first;
}

// A StatefulSet, and a Deployment whose hash the pod lacks, adopt it only if its name fits too.
const Workload* adopter_by_name(const Catalog& catalog, const Pod& pod) {
  if (const auto* found = find_selecting(catalog, kStatefulSet, stem(pod.name), pod)) return found;
  if (const auto* found = find_selecting(catalog, kDeployment, stem(pod.name), pod)) return found;
  return find_selecting(catalog, kDeployment, stem(stem(pod.name)), pod);
}

}  // namespace

const Workload* workload_of(const Catalog& catalog, const Pod& pod) {
  if (pod.controller.empty() || catalog.all<Workload>().empty()) return nullptr;
  if (const Workload* owner = catalog.find(pod.ns, *pod.controller)) {
    // A CronJob leaves its pods to its Jobs.
    const Workload* above = catalog.find(pod.ns, *owner->controller);
    return above != nullptr && above->kind != kCronJob ? above : owner;
  }
  const Controller& missing = *pod.controller;
  const std::string_view name = stem(missing.name.str());
  if (missing.kind == "ReplicaSet") return find_selecting(catalog, kDeployment, name, pod);
  if (missing.kind == "Job") return find_selecting(catalog, kCronJob, name, pod);
  if (missing.kind != "ReplicationController") return nullptr;
  return find_selecting(catalog, kDeploymentConfig, name, pod);
}

const Workload* job_of(const Catalog& catalog, const Pod& pod) {
  const Symbol& kind = pod.controller->kind;
  if (kind == "Job" || kind == "CronJob") return workload_of(catalog, pod);
  if (pod.origin != Origin::kWorkload || kind == "ReplicaSet") return nullptr;
  const Workload* role = workload_of(catalog, pod);
  return role != nullptr && role->kind == kJob ? role : nullptr;
}

OwnedPods pods_by_workload(const Cluster& cluster) {
  const Catalog& catalog = cluster.catalog();
  OwnedPods owned;
  if (catalog.all<Workload>().empty()) return owned;
  absl::flat_hash_map<std::tuple<Symbol, Interned<Controller>, Interned<Labels>>, const Workload*>
      known;
  std::optional<SelectorIndex<Workload>> adopters;
  cluster.pods().for_each([&](PodId id, const Pod& pod) {
    const bool stray = pod.controller.empty();
    if (stray && pod.labels.empty()) return;
    const auto [entry, added] = known.try_emplace({pod.ns, pod.controller, pod.labels});
    if (stray && !adopters) adopters = adopters_in(catalog);
    if (added) {
      entry->second =
          stray ? adopter_by_labels(catalog, *adopters, pod) : workload_of(catalog, pod);
    }
    const Workload* owner =
        entry->second == nullptr && stray ? adopter_by_name(catalog, pod) : entry->second;
    if (owner != nullptr) owned[owner].push_back(id);
  });
  return owned;
}

const Pod* youngest_of(const Cluster& cluster, std::span<const PodId> pods) {
  const Pod* youngest = nullptr;
  for (const PodId id : pods) {
    const Pod& pod = cluster.pod(id);
    if (pod.is_finished() || pod.is_terminating()) continue;
    if (youngest == nullptr || pod.created >= youngest->created) youngest = &pod;
  }
  return youngest;
}

std::string owner_reference(const Catalog& catalog, const Pod& pod) {
  if (pod.controller.empty() || pod.is_static) return "pod/" + pod.full_name();
  if (const Workload* workload = workload_of(catalog, pod)) return workload->reference();
  return reference_to(pod.controller->kind.str(), {pod.ns, pod.controller->name});
}

void lift_gates(Cluster& cluster, PodId id) {
  if (cluster.pod(id).spec->gates.empty()) return;
  cluster.update(
      id, [](Pod& pod) { pod.spec = respec(pod.spec, [](PodSpec& spec) { spec.gates = {}; }); });
}

}  // namespace berth::kube
