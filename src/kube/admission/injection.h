#pragma once

#include "kube/admission/ownership.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// berth runs no webhooks, but running pods show what they add. This sets Workload::injected: the
// containers that a workload's newest pod has beyond its template or, for a workload without pods,
// those that the other workloads of its namespace get.
void learn_injections(Cluster& cluster, const OwnedPods& owned, std::vector<Unchecked>& doubts);

// For a new pod that has no workload. Set if a webhook may add containers to it.
std::optional<Unchecked> doubt_about_injection(const Catalog& catalog, const Pod& pod);

// The workload's pod spec, with the containers of Workload::injected.
Interned<PodSpec> with_injected(const Workload& workload);

}  // namespace berth::kube
