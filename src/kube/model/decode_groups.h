#pragma once

#include "kube/model/decoding.h"

// What the readers of groups and of training jobs share.

namespace berth::kube {

// The queues of groups that name none.
inline constexpr std::string_view kVolcanoQueue = "default";
inline constexpr std::string_view kKaiQueue = "default-queue";

// It names an entry of a Workload, of which a controller makes a PodGroup.
inline constexpr std::string_view kGroupTemplate = "scheduling.k8s.io/group-template-name";
inline constexpr std::string_view kLacksGroupTemplates =
    "berth does not make PodGroups of a Workload's templates";

// The workload that a pod or a template belongs to, as far as it is known.
struct GroupOwner {
  std::string_view name;
  // It makes pods that come and go one by one, so they form no group of its name.
  bool is_loose = true;
  // Of a workload: its own metadata, and a Job's spec.scheduling.
  Value metadata;
  Value scheduling;
};

// Adds to the spec of a pod or a template what it says of its group, if anything.
void decode_membership(Value pod, const Labels& labels, const GroupOwner& owner,
                       Interned<PodSpec>& spec);
// Whether decode_membership() or a reader of jobs may read an annotation with this key.
bool is_group_annotation(std::string_view key);

// Of a native PodGroup's spec, or a Job's spec.scheduling.
GroupRules decode_native_rules(Value spec);
// Volcano's networkTopology, which may be null.
Confinement decode_network_topology(Value topology);
Confinement volcano_confinement(bool is_hard, Symbol highest_tier);
Confinement kai_confinement(Value topology, Value required, Value preferred);
// For a group that KAI makes by itself, of an owner with this metadata.
GroupRules implied_kai_rules(Value metadata);

Decoded decode_native_group(Value object, Decoding& context);
Decoded decode_native_workload(Value object, Decoding& context);
Decoded decode_coscheduling_group(Value object, Decoding& context);
Decoded decode_old_coscheduling_group(Value object, Decoding& context);
Decoded decode_volcano_group(Value object, Decoding& context);
Decoded decode_kai_group(Value object, Decoding& context);
Decoded decode_kueue_topology(Value object, Decoding& context);
Decoded decode_kai_topology(Value object, Decoding& context);
Decoded decode_hyper_node(Value object, Decoding& context);

}  // namespace berth::kube
