#pragma once

#include <array>
#include <string>
#include <vector>

#include "kube/analysis/known_labels.h"
#include "kube/analysis/nodes_out.h"
#include "kube/analysis/scenario.h"

namespace berth::kube {

// The one thing that an operator would have to put right for a pod to run.
struct RootCause {
  enum class Kind : std::uint8_t {
    kNodesOut,
    kNoNodes,
    kMissingLabel,
    kClaim,
    kNotOffered,
    kTooLarge,
    kTaint,
    kFull,
    kGroup,
    kConstraint,
    kQuota,
    kRefused,
    kRejected,
    kNotStarting,
    kGated,
    kUnsupported,
    kUnknown,
  };
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"nodes-out", "no-nodes", "missing-label", "claim", "not-offered", "too-large", "taint",
       "full", "group", "constraint", "quota", "refused", "rejected", "not-starting", "gated",
       "unsupported", "unknown"});

  Kind kind = Kind::kUnknown;
  // The same for all pods that one remedy would help.
  std::string message;
  // What differs between those pods: their claims, their requests, a component's own words.
  std::vector<std::string> details;

  // Whether the pod came before the scheduler, and fits no node.
  bool is_about_placement() const { return kind <= Kind::kConstraint; }
  std::string_view kind_name() const { return kNames[static_cast<std::size_t>(kind)]; }
};

class DeviceCauses;

// Finds the root causes of pods that do not run. The books must stay as they are while it is in
// use.
class RootCauses {
 public:
  explicit RootCauses(Scenario& scenario);
  ~RootCauses();

  // nullopt if the pod is unschedulable by its outcome, but fits as things are now.
  std::optional<RootCause> of(const Outcome& outcome);

 private:
  std::optional<RootCause> of_unschedulable(const Pod& pod);
  RootCause of_refused(const Pod& pod, const Symbol& message);
  std::optional<RootCause> of_missing_label(const Pod& pod);

  const std::string& hint_for(const Requirement& unmet);

  Scenario& scenario_;
  const Cluster& cluster_;
  // Each is made when first needed.
  std::optional<KnownLabels> node_labels_;
  std::optional<NodesOut> nodes_out_;
  std::unique_ptr<DeviceCauses> device_causes_;
  std::optional<Quotas> quotas_;
  absl::flat_hash_map<Requirement, std::string> hints_;
  std::size_t funnelled_ = 0;
};

}  // namespace berth::kube
