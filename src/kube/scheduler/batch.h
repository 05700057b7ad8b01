#pragma once

#include <functional>
#include <vector>

#include "kube/scheduler/engine.h"

namespace berth::kube {

// Less goes first: by priority, then by creation time. A pod that is only being written is created
// after all that exist.
std::pair<std::int64_t, Timestamp> queue_rank(const Pod& pod);

// Places waiting pods by queue_rank, then as given.
// Victims go at once, and those that have a controller are placed again. A pod that has no node is
// tried again if later ones could have changed that. Returns the outcomes in the order decided.
//
// `progress` is told now and then how many pods have been decided.
std::vector<Outcome> schedule(Cluster& cluster, Engine& engine, std::vector<PodId> waiting,
                              const std::function<void(std::size_t)>& progress = {});

}  // namespace berth::kube
