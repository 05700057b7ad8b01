#pragma once

#include <optional>
#include <string>

#include "kube/scheduler/filtering.h"

namespace berth::kube {

// If no node could take the pod even when empty: which of its constraints collide.
std::optional<std::string> find_collision(const Verdicts& verdicts, const Pod& pod, View& view);

}  // namespace berth::kube
