#pragma once

#include <span>

#include "kube/cluster/cluster.h"
#include "kube/input/custom_role.h"

namespace berth::kube {

// The pods of a training job cannot be changed, so those that exist stay their controller's. This
// leaves each such role in the catalog only the pods that the job lacks, in the group that the
// others are in. It adds to `counts` how many each role has.
void discount_running_jobs(std::span<const CustomRole> roles, Inventory& inventory,
                           std::span<std::int64_t> counts);

}  // namespace berth::kube
