#pragma once

#include "kube/admission/api_server.h"
#include "kube/admission/outcome.h"
#include "kube/admission/workloads.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// All that happens to the input before a scheduler sees it.
struct Arrivals {
  // The pods that were refused, and those that named their node.
  std::vector<Outcome> settled;
  // The pods that are now a scheduler's to place, in the order of the input.
  std::vector<PodId> waiting;
  std::vector<Revision> revisions;
  // For each pod that a kubelet rejected, what its node lacked.
  std::map<PodId, Amounts> shortfalls;
  // The message for each other object that a quota does not allow, by kind/namespace/name.
  std::map<std::string, std::string> refused_objects;
  // Why each workload's controller has said that it cannot create pods, by the same.
  std::map<std::string, std::string> create_failures;
  std::vector<Unchecked> doubts;
};

// Takes one pod of phase kNew past the API server and, if it names its node, the kubelet. A refused
// pod stays in the cluster as kNew, which counts for nothing. Victims' replacements join `waiting`.
void arrive(Cluster& cluster, ApiServer& server, PodId id, Arrivals& arrivals);

// Turns the workloads into pods, and lets every new pod arrive.
Arrivals arrive(Cluster& cluster);

}  // namespace berth::kube
