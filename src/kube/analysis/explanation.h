#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/analysis/device_account.h"
#include "kube/analysis/fix.h"
#include "kube/analysis/group_account.h"
#include "kube/analysis/pod_evidence.h"
#include "kube/analysis/replicas.h"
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

  // What `berth schedule` makes of a workload.
  struct Whole {
    std::string reference;
    std::int64_t wanted = 0;
    // How many have or get a node and start there, and how many others get one and do not.
    std::int64_t running = 0;
    std::int64_t not_starting = 0;
    // Whom they preempt.
    std::vector<PodId> victims;
    // Why the API server would not take the workload itself. Empty if it would.
    std::string refusal;
    // As in Replicas. Its pods are then not what its manifest calls replicas.
    bool is_composite = false;
  };

  struct Device {
    Name claim;
    AllocatedDevice device;
  };

  PodId pod{};
  // Only if a workload was asked about. The pod is then explained as its turn comes.
  std::optional<Whole> whole;
  // If the pod is in one. The examination's decision is then the pod's part in the group's.
  std::optional<GroupAccount> group;
  // What the API server or the kubelet did, if either stopped the pod.
  std::optional<Outcome> stopped;
  // The node that it has already. The examination is then of the cluster without it.
  std::optional<HostId> current;
  Examination examination;
  // Of its node or, if it has none yet, of the one that it would get.
  std::optional<Standing> standing;
  // What becomes of it on that node, if it will not start there.
  std::optional<Outcome> hindrance;
  // How many other waiting pods would be placed before it.
  std::size_t ahead = 0;
  // Whether berth has placed those too, and what then becomes of it, if that differs.
  bool is_scheduled = false;
  std::optional<Outcome> in_schedule;
  // Why preemption takes the victims that it does.
  std::string victim_choice;
  std::optional<std::string> collision;
  // What lies behind the rules' reasons, a sentence each.
  std::vector<std::string> causes;
  PodEvidence evidence;

  bool asks_for_devices = false;
  // Those that it has, and those that it gets on its node.
  std::vector<Device> devices;
  // Only if it has no node yet.
  std::vector<DeviceAccount> device_accounts;
  // The fixes are for all of these, and their patches for the manifest of these.
  Replicas replicas;
  std::vector<Fix> fixes;

  // The node that it has, or gets without preemption.
  std::optional<HostId> node() const;
  // Empty if it has or gets a node.
  std::string message() const;
  // Whether all that was asked about runs.
  bool is_yes() const;
};

// Throws InputError for a pod whose node is not in the cluster, or that neither has a node nor
// waits for one.
//
// For a pod it leaves the scenario as it was. For a workload it leaves the pods placed that come
// before the one explained, as the report must read the books so. Open a trial to undo that.
Explanation explain(Scenario& scenario, const PodOrReplicas& asked);

}  // namespace berth::kube
