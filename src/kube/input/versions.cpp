#include "kube/input/versions.h"

#include <algorithm>

namespace berth::kube {
namespace {

bool same_requirements(const Selector& a, const Selector& b) {
  return std::ranges::is_permutation(a.requirements, b.requirements);
}

std::string refusal_of_change(const Workload& known, const Workload& later) {
  using enum WorkloadKind;
  if (!later.custom_kind.empty() || later.is_hook) return "";
  if (known.flaw.empty() && known.fixed_digest != later.fixed_digest) {
    return later.kind == kJob
               ? "a Job's completions, completionMode and failure policy are immutable"
               : "spec.serviceName: updates are forbidden";
  }
  if (later.kind == kJob) {
    // A Job that has yet to start may be sent to other nodes.
    const bool may_move = !known.queue.empty() || (known.replicas == 0 && !known.is_finished);
    const PodSpec& before = *known.pod.spec;
    const bool differs = may_move ? before.containers != later.pod.spec->containers
                                  : known.pod.spec != later.pod.spec ||
                                        (known.digest != later.digest && !known.is_abridged);
    return differs ? "spec.template: field is immutable. Delete the Job first, or rename it" : "";
  }
  const bool may_reselect = later.kind == kReplicationController || later.kind == kDeploymentConfig;
  if (!may_reselect && !same_requirements(known.selector, later.selector)) {
    return "spec.selector: field is immutable";
  }
  if (known.flaw.empty() && known.claim_templates != later.claim_templates) {
    return "spec.volumeClaimTemplates: updates are forbidden";
  }
  if (known.strategy.parallel != later.strategy.parallel) {
    return "spec.podManagementPolicy: updates are forbidden";
  }
  return "";
}

// A claim keeps its volume, and can only grow.
std::string keep_from(const Claim& known, Claim& later) {
  if (known.is_new || !later.is_new) return "";
  const ClaimSpec& spec = later.spec;
  if (spec.storage_class.value_or(known.storage_class()) != known.storage_class() ||
      spec.access_modes != known.spec.access_modes || spec.block != known.spec.block ||
      (!later.volume.empty() && later.volume != known.volume)) {
    return "spec is immutable after creation, except for resources.requests of a bound claim";
  }
  const Quantity size = spec.size;
  later = known;
  later.spec.size = size;
  if (size < known.spec.size) return "spec.resources.requests.storage: it cannot be made smaller";
  return size == known.spec.size || known.bound ? "" : "only a bound claim can be resized";
}

std::string keep_from(const Namespace& known, Namespace& later) {
  for (const auto& [key, value] : known.labels) {
    if (later.labels.find(key) == nullptr) later.labels.set(key, value);
  }
  later.injects = later.injects || known.injects;
  later.deleting = later.deleting || known.deleting;
  if (later.node_selector.empty() && !later.is_project) {
    later.node_selector = known.node_selector;
    later.is_project = known.is_project;
  }
  return "";
}

std::string keep_from(const ResourceQuota& known, ResourceQuota& later) {
  if (!later.reported && later.scopes == known.scopes) later.reported = known.reported;
  return "";
}

std::string keep_from(const StorageClass& known, StorageClass& later) {
  later.created = known.created;
  return "";
}

std::string keep_from(const PriorityClass& known, PriorityClass& later) {
  return known.value == later.value ? "" : "value: may not be changed in an update";
}

// A claim keeps its devices.
std::string keep_from(const ResourceClaim& known, ResourceClaim& later) {
  if (known.is_new || !later.is_new) return "";
  const bool differs = later.spec != known.spec;
  later = known;
  return differs ? "spec: field is immutable. Delete the claim first, or rename it" : "";
}

std::string keep_from(const ResourceClaimTemplate& known, ResourceClaimTemplate& later) {
  if (known.is_new) return "";
  const bool differs = later.spec != known.spec;
  later = known;
  return differs ? "spec: field is immutable. Delete the template first, or rename it" : "";
}

std::string keep_from(const DeviceClass& known, DeviceClass& later) {
  later.created = known.created;
  return "";
}

std::string keep_from(const auto& /*known*/, auto& /*later*/) { return ""; }

}  // namespace

void carry_over(const Workload& known, Workload& later, bool exists) {
  later.earlier = known.earlier.value_or(known.pod);
  later.restarts = known.restarts || known.digest != later.digest || known.pod != later.pod;
  later.is_abridged = known.is_abridged && known.digest != later.digest;
  if (later.uid.empty()) later.uid = known.uid;
  if (later.create_failure.empty() && !later.restarts) later.create_failure = known.create_failure;
  if (!later.states_replicas) later.replicas = known.replicas;
  later.has_applied_replicas = known.has_applied_replicas;
  if (!exists) return;
  if (later.refusal.empty()) later.refusal = refusal_of_change(known, later);
  if (later.kind != WorkloadKind::kJob || later.is_hook || !later.refusal.empty()) return;
  // Applied again as it is, a Job goes on where it stands.
  later.restarts = false;
  later.is_finished = known.is_finished;
  if (known.is_finished) later.replicas = 0;
  if (known.replicas != 0) later.queue = known.queue;
}

std::string carry_over(const Catalog& catalog, Object& later) {
  return std::visit(
      [&]<typename T>(T& object) {
        const T* known = catalog.find<T>(object.name);
        return known != nullptr ? keep_from(*known, object) : std::string();
      },
      later);
}

void find_edited_deployments(Catalog& catalog) {
  // Whether any of its ReplicaSets has its spec.
  std::map<const Workload*, bool> deployed;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    const Workload* owner = catalog.find(key.ns, *workload.controller);
    if (workload.kind != WorkloadKind::kReplicaSet || owner == nullptr) continue;
    if (owner->custom_kind.empty()) deployed[owner] |= owner->pod.spec == workload.pod.spec;
  }
  for (const auto& [deployment, is_deployed] : deployed) {
    const bool is_edited = !is_deployed && !deployment->strategy.paused;
    if (is_edited == deployment->may_be_edited) continue;
    Workload marked = *deployment;
    marked.may_be_edited = is_edited;
    catalog.put(std::move(marked));
  }
}

}  // namespace berth::kube
