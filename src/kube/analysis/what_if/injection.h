#pragma once

#include <optional>
#include <string>

#include "kube/cluster/cluster.h"

namespace berth::kube::what_if {

// New pods are made from the template, and berth runs no webhooks. This is a warning to that effect
// if the workload's newest pod has containers that its template lacks, and they ask for anything.
std::optional<std::string> injection_warning(const Cluster& cluster, const Workload& workload);

}  // namespace berth::kube::what_if
