#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/interned.h"

namespace berth::kube {

// A release of Kubernetes, and where berth has it from.
struct Version {
  // A source further down this list is believed over one further up.
  enum class Source : std::uint8_t { kDefault, kKubelet, kRecord, kServer, kFlag };

  static constexpr int kOldest = 31;
  static constexpr int kNewest = 37;

  Source source = Source::kDefault;
  int minor = 34;
  // The latest, if none is stated.
  int patch = std::numeric_limits<int>::max();

  // Takes 1.33, v1.33.4 and v1.33.4+k3s1. nullopt for anything else.
  static std::optional<Version> parse(std::string_view text, Source source);
  // As in 1.33.
  std::string str() const;
  // Whether its API has what came with the other.
  bool includes(const Version& other) const { return minor >= other.minor; }

  // The greater is the one to believe.
  auto operator<=>(const Version&) const = default;
};

// What the user has said of the release, with --kubernetes-version and --feature-gates.
struct FeatureChoice {
  std::optional<Version> version;
  std::map<std::string, bool, std::less<>> gates;
  // berth schedules the pods itself, and does not foretell what kube-scheduler does with them.
  bool is_in_charge = false;

  // Either may be empty. A list is written as for kube-scheduler. Throws InputError.
  static FeatureChoice parse(std::string_view version, std::span<const std::string> gate_lists);
};

// Which of the kubelet's reports count in the requests of a pod that is being resized.
struct ResizeCounting {
  bool counts_allocated = true;
  bool counts_actuated = true;
  bool counts_sidecars = true;
  bool counts_pod_level = false;
  // A condition says whether a resize is infeasible, and not status.resize.
  bool reads_condition = true;
  // The containers are added up for each report, and the largest sum counts. Otherwise the largest
  // report counts for each container.
  bool compares_sums = false;

  BERTH_VALUE(ResizeCounting, counts_allocated, counts_actuated, compares_sums)
};

// All that berth does differently from one release, or one set of feature gates, to another. Only
// features.cpp knows which release has what.
struct Features {
  // The default release, with its default gates.
  Features() : Features({}, {}) {}
  // `found` is what the input or the server shows. Throws InputError for a gate that would change
  // decisions in a way that berth does not follow.
  Features(const FeatureChoice& choice, const Version& found);

  // "Kubernetes 1.33, the release of the newest kubelet".
  std::string describe() const;
  // Why the rules may not be the cluster's. Empty if berth supports its release.
  std::string caveat() const;

  bool operator==(const Features&) const = default;

  // The cluster's release, and the nearest that berth supports.
  Version stated;
  Version followed;

  // What counts of a pod.
  bool pod_level_resources;
  // The same for a pod with a uid. An API server keeps the field only if the gate is on, so such a
  // pod is evidence against the gate's default.
  bool stored_pod_level_resources;
  bool resizes;
  ResizeCounting resize_counting;
  bool sidecar_ports;
  bool numeric_tolerations;

  // Admission.
  bool knows_numeric_tolerations;
  // Pod-level resources get their defaults after a LimitRange's, and a limit among them.
  bool late_pod_level_defaults;
  // A pod gets the zone and region labels of its node.
  bool topology_labels;

  // Filters.
  bool declared_features;
  bool declares_host_network_users;
  bool counts_volume_attachments;
  bool portworx_is_always_migrated;
  // A node must have the CSI driver of each volume whose CSIDriver asks for that; or of every one.
  bool requires_drivers;
  bool requires_every_driver;
  // In the terms of the pod being placed, a namespace selector that would match a namespace without
  // labels matches every namespace.
  bool loose_namespace_selectors;
  // Preemption passes over a node that is smaller than the pod.
  bool skips_small_nodes;

  // Devices.
  bool dynamic_resources;
  bool device_alternatives;
  bool admin_access;
  // Only a namespace with a label for it may have claims for admin access.
  bool guards_admin_access;
  bool partitionable_devices;
  bool shareable_devices;
  bool device_taints;
  bool device_taint_rules;
  bool binding_conditions;
  bool extended_resources_from_devices;
  // A node that lists none of an extended resource leaves it to devices, as one that lacks it does.
  bool devices_replace_exhausted;
  // An init container uses the devices of the containers that start after it.
  bool init_containers_reuse_devices;
  // No device is taken from a pool that is incomplete or invalid.
  bool skips_unsound_pools;
  // A partition that a constraint turns down keeps what it has drawn on its counters, for the rest
  // of the search. So a claim that fits may stay pending.
  bool leaks_device_counters;
  bool scores_device_alternatives;
  // An allocation repeats the tolerations of its requests.
  bool records_device_tolerations;
  bool hints_at_optional_attributes;

  // Scores.
  // If false, a running pod's sidecars count as init containers do.
  bool scores_sidecars;
  bool balances_empty_requests;
  // BalancedAllocation scores what the pod changes, and not what results.
  bool scores_change_of_balance;
  bool scores_image_volumes;
  bool image_volumes_raise_ceiling;
  bool scores_storage_capacity;

  // Messages.
  bool names_taints;
  bool names_missing_features;
  bool counts_unlisted_nodes;
  bool says_volume_affinity_conflict;
  bool says_node_has_pod_using_claim;
  bool says_no_claims_to_deallocate;
  bool announces_preemption;

  // The live scheduler.
  // It reads the PodGroups of Kubernetes and of coscheduling, and those of no other scheduler.
  bool lacks_foreign_groups;
  bool has_native_groups;
  bool nominates_ahead_of_binding;
};

}  // namespace berth::kube
