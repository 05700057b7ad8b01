#pragma once

#include <string>
#include <variant>
#include <vector>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// The pods that come from one manifest: those of a workload, or one pod alone.
struct Replicas {
  // Of the workload, or "Pod".
  Symbol kind;
  Name name;
  // Null if the input has only the pods, or they come from several templates.
  const Workload* workload = nullptr;
  // Those that run or should, in order of id.
  std::vector<PodId> pods;
  // Those that are over, or on their way out.
  std::vector<PodId> past;
  // They are a whole training job or a group, for which no patch can be written.
  bool is_composite = false;

  bool has_template() const { return workload != nullptr && workload->flaw.empty(); }
  // As in deployment/shop/web.
  std::string reference() const;
  // How many should run. More than `pods` if not all could be made.
  std::int64_t wanted() const;
  // One without a node if there is one, and one that is past only if all are.
  PodId first(const Cluster& cluster) const;
};

using PodOrReplicas = std::variant<PodId, Replicas>;

// Whether the text is one of kubectl's spellings for the kind: deploy, rollouts.argoproj.io.
bool spells_kind(std::string_view text, const Symbol& kind);

Replicas replicas_of(const Cluster& cluster, const Workload& workload);
// Whether another object's controller writes its template, and would undo a change to it.
bool is_derived(const Workload& workload);
// The pod and its siblings, under the topmost owner whose manifest decides how they are made.
Replicas replicas_of(const Cluster& cluster, PodId id);
// The members of the groups of that name, or that have their rules from an object of that name. The
// kind that is returned is empty if there are none.
Replicas members_named(const Cluster& cluster, const Name& name);
// Of an owner that the input may lack, by the references of its pods. `kind` is as a user spells
// it. The kind that is returned is empty if no pod has that owner.
Replicas replicas_owned_by(const Cluster& cluster, std::string_view kind, const Name& name);

}  // namespace berth::kube
