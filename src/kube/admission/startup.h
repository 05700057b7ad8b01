#pragma once

#include <optional>
#include <string>

#include "kube/cluster/view.h"

namespace berth::kube {

// Why a pod that is bound to the host and admitted by its kubelet would wait there for good: a
// claim that never binds, or a volume that another node has attached. nullopt if it starts.
std::optional<std::string> why_not_start(View& view, PodId id, HostId host);

}  // namespace berth::kube
