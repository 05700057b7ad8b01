#pragma once

#include "kube/admission/ownership.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// Sets Workload::create_failure where a condition or an event shows that the API server refuses a
// workload's pods, for a cause that berth cannot evaluate, and clears it elsewhere. Returns
// what the controllers have said, whatever the cause, by kind/namespace/name.
std::map<std::string, std::string> believe_create_failures(Cluster& cluster, const OwnedPods& owned,
                                                           std::vector<Unchecked>& doubts);

}  // namespace berth::kube
