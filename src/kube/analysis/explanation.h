#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/analysis/fix.h"
#include "kube/analysis/scenario.h"

namespace berth::kube {

// Why a pod has no node, or why it has the one it has.
struct Explanation {
  // Where a node stands among those that fit, and what separates it from another.
  struct Standing {
    std::size_t rank = 0;
    // The best other node, if any fits.
    std::optional<HostId> rival;
    // The rule that does most for whichever of the two is ahead. Null if all score them alike.
    const Plugin* decisive = nullptr;
  };

  PodId pod{};
  // What the API server or the kubelet did, if either stopped the pod.
  std::optional<Outcome> stopped;
  // The node that it has already. The examination is then of the cluster without it.
  std::optional<HostId> current;
  Examination examination;
  // Of its node or, if it has none yet, of the one that it would get.
  std::optional<Standing> standing;
  // How many other waiting pods would be placed before it.
  std::size_t ahead = 0;
  std::optional<std::string> collision;
  std::vector<Fix> fixes;

  // The node that it has, or gets without preemption.
  std::optional<HostId> node() const;
  // Empty if it has or gets a node.
  std::string message() const;
};

// Leaves the scenario as it was. Throws InputError for a pod whose node is not in the cluster, or
// that neither has a node nor waits for one.
Explanation explain(Scenario& scenario, PodId id);

}  // namespace berth::kube
