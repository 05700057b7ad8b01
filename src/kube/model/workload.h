#pragma once

#include <optional>
#include <vector>

#include "kube/model/pod.h"

namespace berth::kube {

// All workloads together may stand for no more new pods than this.
inline constexpr std::int64_t kMaxReplicas = 5'000'000;

// A number of pods, or a percentage of some total.
struct Share {
  std::int64_t value = 0;
  bool percent = false;

  std::int64_t rounded_up(std::int64_t total) const {
    return percent ? (value * total + 99) / 100 : value;
  }
  std::int64_t rounded_down(std::int64_t total) const {
    return percent ? value * total / 100 : value;
  }
  std::string str() const { return std::to_string(value) + (percent ? "%" : ""); }

  bool operator==(const Share&) const = default;
};

enum class WorkloadKind : std::uint8_t {
  kDeployment,
  kReplicaSet,
  kReplicationController,
  kStatefulSet,
  kDaemonSet,
  kJob,
  kCronJob,
  kDeploymentConfig,
};

std::string_view to_string(WorkloadKind kind);
// Takes a kind, or any of kubectl's spellings for it: deploy, deployments, deployment.apps.
std::optional<WorkloadKind> parse_workload_kind(std::string_view text);

struct PodTemplate {
  Interned<Labels> labels;
  Interned<PodSpec> spec;
  Symbol node;

  bool operator==(const PodTemplate&) const = default;
};

struct UpdateStrategy {
  enum class Type : std::uint8_t { kRolling, kRecreate, kOnDelete };

  Type type = Type::kRolling;
  Share max_surge;
  Share max_unavailable;
  // A StatefulSet updates only the ordinals from here up.
  std::int64_t partition = 0;
  // A StatefulSet's podManagementPolicy is Parallel.
  bool parallel = false;
  // A Deployment takes up no new template until it is resumed.
  bool paused = false;

  bool operator==(const UpdateStrategy&) const = default;
};

// What a Job makes of a pod that is evicted.
struct FailurePolicy {
  enum class Action : std::uint8_t { kCount, kIgnore, kFail };

  Action on_disruption = Action::kCount;
  // How many more failures it bears: in all, or of each index.
  std::int64_t retries = 0;
  bool per_index = false;
  // podReplacementPolicy Failed: a pod is replaced only once it has ended.
  bool waits_for_end = false;

  bool operator==(const FailurePolicy&) const = default;
};

// What makes a workload one role of a training job.
struct JobRole {
  // What one of its pods has besides the template.
  struct Variation {
    Labels labels;
    // In place of the template's, unless it is empty.
    Interned<Membership> group;

    BERTH_VALUE(Variation, labels, group)
  };

  // The job's name, by which answers call the workload.
  Symbol job;
  // By ordinal, from the first.
  std::vector<Variation> variations;
  // If false, the role's one pod is named without an ordinal.
  bool is_numbered = true;

  BERTH_VALUE(JobRole, job, variations)
};

struct Workload {
  WorkloadKind kind = WorkloadKind::kDeployment;
  // Of a custom resource, its own kind. `kind` is then the built-in one that it behaves like.
  Symbol custom_kind;
  Interned<JobRole> role;
  Name name;
  Symbol uid;
  Interned<Controller> controller;
  Selector selector;
  PodTemplate pod;
  // How many pods it wants now: none if it is finished or suspended. Unused for a DaemonSet.
  std::int64_t replicas = 0;
  // False if it leaves spec.replicas out.
  bool states_replicas = true;
  // `kubectl apply` has set spec.replicas, and takes it out again for a manifest that lacks it.
  bool has_applied_replicas = false;
  // Set if berth is to make fewer pods than the workload lacks.
  std::optional<std::int64_t> most_new_pods;
  // Why no pod can be made of its templates, which are then left out. Empty if one can.
  std::string flaw;
  std::int64_t first_ordinal = 0;
  // What comes before the ordinal in its pods' names. Empty if that is its own name.
  Symbol pod_stem;
  std::vector<std::pair<Symbol, ClaimSpec>> claim_templates;
  UpdateStrategy strategy;
  FailurePolicy failure_policy;
  // Of a Job that a queue holds suspended. Its replicas are those that it will want.
  Symbol queue;
  // Why the API server would not take this version. Empty if it would.
  std::string refusal;
  // Why it gets no new pods, whatever they are like. As read, its ReplicaFailure condition.
  std::string create_failure;
  // The containers that a webhook adds to its pods.
  std::vector<Container> injected;
  // It comes from a cluster rather than from a manifest.
  bool observed = false;
  // It was exported from a cluster, and may have been edited since.
  bool may_be_edited = false;
  // Its controller is to leave its pods as they are, but for those that are too many.
  bool is_held = false;
  // Helm or Argo CD deletes it and creates it anew.
  bool is_hook = false;
  // A Job that has completed or failed.
  bool is_finished = false;
  bool deleting = false;
  // The template of the version that the input gave first, if this one came later.
  std::optional<PodTemplate> earlier;
  // Of its whole template, less the defaults. It also covers what has no bearing on scheduling.
  std::size_t digest = 0;
  // Of those fields that can never change and that nothing else here shows.
  std::size_t fixed_digest = 0;
  // The template has lost fields, as in a snapshot, so a digest that differs proves nothing. Of a
  // later version: that is so of the earlier one, and the digests do differ.
  bool is_abridged = false;
  // Whether the first version's digest differs, so that its pods are replaced.
  bool restarts = false;
  // How many pods came before it in the input, and how many workloads.
  std::pair<std::size_t, std::size_t> position;

  std::string_view kind_name() const;
  // What it is filed under.
  Name key() const;
  // As in deployment/shop/web.
  std::string reference() const;
  // Whether its pods are members of some group.
  bool is_in_group() const;
  std::string pod_name(std::int64_t ordinal) const;

  bool operator==(const Workload&) const = default;
};

// The claim that a pod gets from a claim template. In that of a custom resource, `*` may stand for
// the pod's name.
Symbol claim_name(const Symbol& claim_template, std::string_view pod);

// Workloads of different kinds may share a name, so they are filed under this.
Name workload_key(std::string_view kind, const Name& name);
inline Name workload_key(WorkloadKind kind, const Name& name) {
  return workload_key(to_string(kind), name);
}

}  // namespace berth::kube
