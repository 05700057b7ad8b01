#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/cluster/pod_table.h"
#include "kube/rules/cure.h"

namespace berth::kube {

struct Move {
  PodId pod;
  HostId to;
};

// Changes that together let all replicas run: the rules' cures, and changes to other pods.
struct Fix : Cure {
  // The template with the changes that the cures have made to its pods.
  PodTemplate edited;
  std::vector<PodId> awaited;
  std::vector<Move> moves;
  // Whether the replicas may get their nodes by preemption.
  bool preempts = false;

  // What trying it has shown: where the pod that was asked about goes, and whom replicas preempt.
  HostId host{};
  std::vector<PodId> victims;
  // For the manifest. See patch_for().
  std::optional<std::string> patch;
  // Set if the patch is for this, and not for the replicas' manifest.
  std::optional<PodGroup> group;

  // Whether it takes more than an edit of the manifest.
  bool changes_cluster() const;
  // Only a new pod gets a claim of the template as it then is.
  bool changes_claim_template() const;
  double distance() const;
  std::vector<std::string> texts() const;
  std::string description() const;
};

}  // namespace berth::kube
