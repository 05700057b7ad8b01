#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/timestamp.h"
#include "kube/model/affinity.h"
#include "kube/model/device_claims.h"
#include "kube/model/features.h"
#include "kube/model/pod_group.h"
#include "kube/model/storage.h"

namespace berth::kube {

enum class Priority : std::int32_t {};
// From here up, the kubelet holds a pod to be critical.
inline constexpr Priority kSystemCritical{2'000'000'000};

enum class QosClass : std::uint8_t { kBestEffort, kBurstable, kGuaranteed };
std::string_view to_string(QosClass qos);

struct HostPort {
  // Empty for 0.0.0.0.
  Symbol ip;
  Symbol protocol;
  std::int32_t number = 0;
  // Where the spec states it.
  Symbol container;
  std::int32_t container_port = 0;

  bool clashes_with(const HostPort& other) const {
    return number == other.number && protocol == other.protocol &&
           (ip.empty() || other.ip.empty() || ip == other.ip);
  }
  std::string str() const;

  BERTH_VALUE(HostPort, ip, protocol, number, container, container_port)
};

struct Resources {
  ResourceList requests;
  ResourceList limits;

  bool empty() const { return requests.empty() && limits.empty(); }
  BERTH_VALUE(Resources, requests, limits)
};

// What a kubelet reports of the requests of a pod or a container.
struct Grant {
  // The status has the field `resources`, even if that holds only limits.
  bool is_reported = false;
  // What the kubelet has set aside, and what is in force.
  std::optional<ResourceList> allocated;
  std::optional<ResourceList> actuated;

  BERTH_VALUE(Grant, allocated, actuated)
};

// Of a pod whose kubelet reports other requests than its spec has.
struct Resize {
  // False only in an empty Resize. The containers' grants then do not count.
  bool is_reported = false;
  // The kubelet says that it will never grant what the spec asks for.
  bool is_infeasible_by_condition = false;
  bool is_infeasible_by_field = false;
  Grant whole;
  ResizeCounting counting;

  bool is_infeasible() const {
    return counting.reads_condition ? is_infeasible_by_condition : is_infeasible_by_field;
  }
  BERTH_VALUE(Resize, whole, counting)
};

struct Container {
  enum class Role : std::uint8_t { kApp, kInit, kSidecar };

  Symbol name;
  // With a tag, as nodes list it.
  Symbol image;
  Role role = Role::kApp;
  Resources resources;
  Interned<Grant> grant;
  // The pod's template lacks it: a webhook adds it.
  bool injected = false;

  BERTH_VALUE(Container, name, image, resources, grant)
};

// What a pod takes from its node.
struct Footprint {
  // What fitting counts, besides one of `pods`.
  Amounts requests;
  Amounts limits;
  // Cpu and memory with defaults for containers that lack them: what scoring counts once the pod is
  // bound, and what it counts for the pod being placed, whose pod-level requests it ignores.
  std::array<Amount, 2> padded{};
  std::array<Amount, 2> padded_incoming{};
  QosClass qos = QosClass::kBestEffort;

  bool operator==(const Footprint&) const = default;
};

// The parts of a pod's spec that bear on where it runs. Replicas share one.
struct PodSpec {
  // The init containers in order, then the others.
  std::vector<Container> containers;
  Interned<Resources> pod_level;
  // `pod_level` before its defaults, in a new pod that has not been through follow().
  Interned<Resources> stated_pod_level;
  Interned<Resize> resize;
  Interned<ResourceList> overhead;
  Interned<std::vector<HostPort>> host_ports;
  Interned<Tolerations> tolerations;
  Interned<NodeAffinity> node_affinity;
  Interned<PodAffinity> pod_affinity;
  Interned<Spread> spread;
  Interned<std::vector<Mount>> mounts;
  Interned<std::vector<Symbol>> image_volumes;
  Interned<std::vector<Symbol>> gates;
  Interned<std::vector<PodClaim>> resource_claims;
  // It may come from the pod's labels and annotations too.
  Interned<Membership> group;
  // Empty for default-scheduler.
  Symbol scheduler_name;
  Symbol priority_class;
  Symbol runtime_class;
  Symbol os;
  // Why berth cannot tell where the pod goes, if the spec only stands for one that it cannot read.
  Symbol unsupported;
  // As stated. Pod::priority and Pod::may_preempt are what counts.
  std::optional<Priority> priority;
  std::optional<bool> may_preempt;
  NodeFeatures needs = 0;
  bool host_network = false;
  bool has_deadline = false;
  bool has_empty_dir = false;
  // It has a field that names a group.
  bool names_group = false;
  // Follows from the rest: make a spec with seal(), and change one with respec().
  Footprint footprint;

  bool has_claims() const;
  BERTH_VALUE(PodSpec, containers, pod_level, overhead, host_ports, tolerations, node_affinity,
              pod_affinity, spread, mounts, gates, resource_claims, group, priority_class,
              runtime_class, priority)
};

// Works out the footprint.
Interned<PodSpec> seal(PodSpec spec);

template <typename Edit>
Interned<PodSpec> respec(const Interned<PodSpec>& original, Edit edit) {
  PodSpec copy = *original;
  edit(copy);
  return seal(std::move(copy));
}

// The most of each resource that the containers ask for at any one time.
ResourceList container_requests(const PodSpec& spec);
// The same with pod-level resources taken into account, but not the overhead.
Resources stated_resources(const PodSpec& spec);
// What the pod is charged in all, exact to a thousandth.
Resources charged_resources(const PodSpec& spec);
// What scoring counts of cpu and memory once the pod is bound.
std::array<Amount, 2> scored_requests(const PodSpec& spec, const Features& features);
// The pod-level resources that the API server makes of those stated. For `is_late`, see
// Features::late_pod_level_defaults.
Resources with_pod_level_defaults(Resources stated, const PodSpec& spec, bool is_late);
// What decides the pod's request of a resource: "pod-level", or the names of containers.
std::string request_source(const PodSpec& spec, const ResourceName& resource);
// What the pod needs, and the node does not declare.
NodeFeatures missing_features(const PodSpec& spec, const Node& node, const Features& features);
// Whether a host port of the one is in the way of the other.
bool ports_clash(const PodSpec& a, const PodSpec& b);

// kNew has no status.phase: the API server has not seen it.
enum class Phase : std::uint8_t { kNew, kPending, kRunning, kUnknown, kSucceeded, kFailed };
std::string_view to_string(Phase phase);

// A status.reason and its message.
struct Verdict {
  std::string reason;
  std::string message;

  BERTH_VALUE(Verdict, reason, message)
};

// Where berth has a pod from.
enum class Origin : std::uint8_t { kCluster, kManifest, kWorkload };

struct Pod {
  std::string name;
  std::string uid;
  Symbol ns;
  Interned<Labels> labels;
  Interned<PodSpec> spec;
  Interned<Controller> controller;
  Symbol node;
  Symbol nominated_node;
  // The device claims that were made for it. That of its extended resources has an empty `name`.
  Interned<std::vector<PodClaim>> made_claims;
  // Of a failed pod.
  Interned<Verdict> failure;
  // Its PodScheduled condition, if that is false: what the real scheduler last said.
  Interned<Verdict> unscheduled;
  std::optional<Timestamp> created;
  std::optional<Timestamp> started;
  // metadata.deletionTimestamp: the end of its grace period.
  std::optional<Timestamp> deadline;
  // metadata.generation, which pods have from Kubernetes 1.33 on.
  std::int64_t generation = 0;
  Priority priority{};
  Phase phase = Phase::kNew;
  Origin origin = Origin::kManifest;
  std::optional<QosClass> reported_qos;
  ScaleDownMark mark = ScaleDownMark::kNone;
  bool may_preempt = true;
  // The kubelet runs it from a file, and the API shows a mirror.
  bool is_static = false;
  // It has a finalizer that no controller of Kubernetes itself removes.
  bool has_finalizer = false;
  // It has the condition that a scheduler gives its victims.
  bool preempted = false;
  // Its Ready condition, if it has one.
  std::optional<bool> ready;
  // Bound in these books, but not yet as far as the API server has said.
  bool assumed = false;

  std::string full_name() const { return ns.str() + "/" + name; }
  const Footprint& footprint() const { return spec->footprint; }
  // What its group's members are filed under. The name is empty if it has none.
  Name group_id() const { return {ns, spec->group->key}; }
  bool is_terminating() const { return deadline.has_value(); }
  bool is_finished() const { return phase == Phase::kSucceeded || phase == Phase::kFailed; }
  bool is_critical() const { return is_static || priority >= kSystemCritical; }
  // Whether it counts on its node. A terminating pod does.
  bool holds_room() const { return !node.empty() && phase != Phase::kNew && !is_finished(); }
  // Whether it is a scheduler's to place.
  bool is_waiting() const { return node.empty() && phase == Phase::kPending && !is_terminating(); }
  // The claim behind one of its mounts, which must have one.
  Name claim_of(const Mount& mount) const;

  bool operator==(const Pod&) const = default;
};

// The labels with the node's zone and region, as far as it has them.
Interned<Labels> with_topology_of(const Node& node, const Interned<Labels>& labels);

// The node that a DaemonSet's pod is on, or is meant for. Empty for any other pod.
Symbol daemon_node(const Pod& pod);

// Merges matchLabelKeys and mismatchLabelKeys into the pod's selectors. The API server has done so
// for the affinity terms of a pod that it has stored, once, with the labels that the pod had then.
// kube-scheduler merges those of spread constraints again.
void merge_label_keys(Pod& pod, bool is_stored = false);

}  // namespace berth::kube
