#include "kube/admission/replicator.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/intern.h"
#include "kube/admission/claims.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/injection.h"
#include "kube/admission/ownership.h"

namespace berth::kube {
namespace {

using enum WorkloadKind;

const Symbol kRevisionLabel{"controller-revision-hash"};

// A daemon runs on nodes that are cordoned or in trouble too.
void add_daemon_tolerations(PodSpec& spec) {
  spec.tolerations = edited(spec.tolerations, [&](Tolerations& tolerations) {
    const auto add = [&](std::string_view state, Effect effect) {
      tolerations.push_back({Symbol(fmt::format("node.kubernetes.io/{}", state)), {}, effect});
    };
    for (const char* state : {"not-ready", "unreachable"}) add(state, Effect::kNoExecute);
    for (const char* state :
         {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
      add(state, Effect::kNoSchedule);
    }
    if (spec.host_network) add("network-unavailable", Effect::kNoSchedule);
  });
}

// A daemon's pod goes through the scheduler, but may have only one node.
void pin(PodSpec& spec, const Symbol& node) {
  static const Symbol name_field("metadata.name");
  spec.node_affinity = edited(spec.node_affinity, [&](NodeAffinity& affinity) {
    affinity.required.emplace(1).front().names.require({name_field, Operator::kIn, {node}});
  });
}

// One that no earlier revision of the workload has.
Symbol new_revision(const Cluster& cluster) {
  return Symbol(fmt::format("new{}", cluster.revision()));
}

void spend_retry(Cluster& cluster, const Pod& pod) {
  const Workload* job = job_of(cluster.catalog(), pod);
  if (job == nullptr || job->failure_policy.per_index ||
      job->failure_policy.on_disruption != FailurePolicy::Action::kCount) {
    return;
  }
  Workload spent = *job;
  --spent.failure_policy.retries;
  cluster.put(Object(std::move(spent)));
}

}  // namespace

Replicator::Replicator(Cluster& cluster, Workload workload, const Pod* sibling)
    : cluster_(cluster), workload_(std::move(workload)) {
  if (!workload_.flaw.empty()) {
    throw InputError(fmt::format("{} can make no pod: {}", workload_.reference(), workload_.flaw));
  }
  const WorkloadKind kind = workload_.kind;
  const Symbol& name = workload_.name.name;
  Labels labels = *workload_.pod.labels;
  Controller controller{Symbol(workload_.kind_name()), name, workload_.uid};

  const Symbol& revision_label = kind == kDeployment ? kTemplateHashLabel : kRevisionLabel;
  const Symbol* shared = sibling != nullptr ? sibling->labels->find(revision_label) : nullptr;
  const Symbol revision = shared != nullptr ? *shared : new_revision(cluster);
  // Replicas written by hand have no revision, and their new siblings must not be told from them.
  const bool revised = (shared != nullptr || sibling == nullptr) &&
                       (kind == kDeployment || kind == kStatefulSet || kind == kDaemonSet);
  if (revised) labels.set(revision_label, revision);

  if (kind == kDeployment || kind == kDeploymentConfig) {
    // Default spreading takes its selector from the controller in between.
    Workload between{.kind = kind == kDeployment ? kReplicaSet : kReplicationController,
                     .name = {workload_.name.ns, Symbol(name.str() + "-" + revision.str())},
                     .controller = intern(controller),
                     .selector = workload_.selector,
                     .pod = workload_.pod};
    if (revised) between.selector.require({revision_label, Operator::kIn, {revision}});
    controller = {Symbol(to_string(between.kind)), between.name.name};
    if (const Workload* known = cluster.catalog().find(between.name.ns, controller)) {
      controller.uid = known->uid;
    } else {
      cluster.put(Object(std::move(between)));
    }
  } else if ((kind == kJob || kind == kCronJob) && workload_.role.empty()) {
    labels.set(Symbol("job-name"), name);
    labels.set(Symbol("batch.kubernetes.io/job-name"), name);
  }

  Interned<PodSpec> spec = with_injected(workload_);
  // The scheduler that makes a group of the pods gives it a name of its own.
  if (sibling != nullptr && spec->group->implied && !sibling->spec->group.empty()) {
    spec = respec(spec, [&](PodSpec& changed) { changed.group = sibling->spec->group; });
  }
  model_ = {.ns = workload_.name.ns,
            .labels = intern(std::move(labels)),
            .spec = kind == kDaemonSet ? respec(spec, add_daemon_tolerations) : spec,
            .controller = intern(std::move(controller)),
            .node = workload_.pod.node,
            .origin = Origin::kWorkload};
  if (!is_numbered()) merge_label_keys(model_);
}

bool Replicator::is_numbered() const {
  return workload_.kind == kStatefulSet || !workload_.role.empty();
}

std::string Replicator::free_name(const std::string& stem) {
  std::string name;
  do {
    name = fmt::format("{}-{}", stem, ++serial_);
  } while (cluster_.pods().find(model_.ns, name));
  return name;
}

Pod Replicator::next() {
  if (is_numbered()) {
    serial_ = std::max(serial_, workload_.first_ordinal);
    while (cluster_.pods().find(model_.ns, workload_.pod_name(serial_))) ++serial_;
    return with_ordinal(serial_++);
  }
  Pod pod = model_;
  pod.name = free_name(workload_.name.name.str());
  return pod;
}

Pod Replicator::with_ordinal(std::int64_t ordinal) {
  static const Symbol name_label("statefulset.kubernetes.io/pod-name");
  static const Symbol index_label("apps.kubernetes.io/pod-index");
  Pod pod = model_;
  pod.name = workload_.pod_name(ordinal);
  const std::vector<JobRole::Variation>& variations = workload_.role->variations;
  // Pods past the last, which a what-if may make, are like those from the first on.
  const auto position = static_cast<std::size_t>(ordinal - workload_.first_ordinal);
  const auto* variation = variations.empty() ? nullptr : &variations[position % variations.size()];
  pod.labels = edited(pod.labels, [&](Labels& labels) {
    if (variation != nullptr) {
      for (const auto& [key, value] : variation->labels) labels.set(key, value);
    }
    if (workload_.kind != kStatefulSet) return;
    labels.set(name_label, Symbol(pod.name));
    labels.set(index_label, Symbol(std::to_string(ordinal)));
  });
  if (variation != nullptr && !variation->group.empty()) {
    pod.spec = respec(pod.spec, [&](PodSpec& spec) { spec.group = variation->group; });
  }
  merge_label_keys(pod);
  if (workload_.claim_templates.empty()) return pod;

  std::vector<Mount> mounts = *pod.spec->mounts;
  for (const auto& [volume, spec] : workload_.claim_templates) {
    const Name claim{pod.ns, claim_name(volume, pod.name)};
    mounts.push_back({Mount::Kind::kClaim, claim.name});
    const auto* known = cluster_.catalog().find<Claim>(claim);
    if (known == nullptr || !known->refusal.empty()) {
      add_claim(cluster_, {.name = claim, .spec = spec});
    }
  }
  pod.spec = respec(pod.spec, [&](PodSpec& spec) { spec.mounts = intern(std::move(mounts)); });
  return pod;
}

bool Replicator::wants(const Node& node) const {
  const auto* ns = cluster_.catalog().find<Namespace>(model_.ns);
  if (ns != nullptr && ns->is_project && !node.labels.includes(ns->node_selector)) return false;
  return (model_.node.empty() || model_.node == node.name) &&
         model_.spec->node_affinity->allows(node) &&
         may_schedule(*model_.spec->tolerations, *node.taints);
}

Pod Replicator::for_node(const Node& node) {
  Pod pod = model_;
  pod.name = workload_.name.name.str() + "-" + node.name.str();
  if (cluster_.pods().find(pod.ns, pod.name)) pod.name = free_name(pod.name);
  pod.spec = respec(pod.spec, [&](PodSpec& spec) { pin(spec, node.name); });
  return pod;
}

bool is_replaced(const Pod& pod) {
  return !pod.controller.empty() && !pod.is_static && !pod.is_terminating();
}

Symbol why_not_replaced(const Catalog& catalog, const Pod& pod) {
  using enum FailurePolicy::Action;
  if (!is_replaced(pod)) return kNotRecreated;
  const Workload* job = job_of(catalog, pod);
  if (job == nullptr) return {};
  const FailurePolicy& policy = job->failure_policy;
  if (policy.on_disruption == kIgnore || (policy.on_disruption == kCount && policy.retries > 0)) {
    return {};
  }
  const std::string_view limit = policy.per_index ? "backoffLimitPerIndex" : "backoffLimit";
  return Symbol(fmt::format(
      "{} fails for good: {}", job->reference(),
      policy.on_disruption == kFail
          ? "its podFailurePolicy does not bear an eviction"
          : fmt::format("an eviction counts as a failure, and its {} allows no more", limit)));
}

bool evict(Cluster& cluster, PodId id) {
  const bool replaced = why_not_replaced(cluster.catalog(), cluster.pod(id)).empty();
  if (replaced) spend_retry(cluster, cluster.pod(id));
  release_claims(cluster, cluster.pod(id), /*is_gone=*/true);
  cluster.update(id, [&](Pod& pod) {
    pod.phase = replaced ? Phase::kPending : Phase::kFailed;
    if (!replaced) return;
    const Symbol own_node = daemon_node(pod);
    pod.node = {};
    pod.created = pod.started = std::nullopt;
    pod.ready = std::nullopt;
    pod.unscheduled = {};
    // If a claim is refused, the pod waits for it.
    pod.made_claims = {};
    add_template_claims(cluster, pod);
    if (cluster.features().topology_labels) {
      pod.labels = edited(pod.labels, [](Labels& labels) {
        labels.erase(kZoneLabel);
        labels.erase(kRegionLabel);
      });
    }
    const bool pins = !own_node.empty() && daemon_node(pod).empty();
    if (!pins && pod.spec->resize.empty()) return;
    pod.spec = respec(pod.spec, [&](PodSpec& spec) {
      spec.resize = {};
      for (Container& container : spec.containers) container.grant = {};
      if (pins) pin(spec, own_node);
    });
  });
  if (replaced) add_ephemeral_claims(cluster, cluster.pod(id));
  return replaced;
}

}  // namespace berth::kube
