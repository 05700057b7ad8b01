#pragma once

#include <functional>
#include <vector>

#include "kube/scheduler/engine.h"

// How pods are placed in books that no API server stands behind.

namespace berth::kube {

// The lower rank goes first: by priority, then by creation time. A pod without a creation time
// comes after all that have one.
std::pair<std::int64_t, Timestamp> queue_rank(const Pod& pod);

// Takes the outcome of a pod that has just got a node on to what happens there. The kubelet may
// reject it, or it may never start. schedule() does this itself.
void hand_to_kubelet(Cluster& cluster, Engine& engine, Outcome& outcome);

// Decides one waiting pod and commits its plan, if it fits a node now. Returns that node. A pod
// that depends on its group takes the others along.
std::optional<HostId> place(Cluster& cluster, Engine& engine, PodId id, Ask ask = {});
// The same, on one node or not at all.
bool place_on(Cluster& cluster, Engine& engine, PodId id, HostId host);

// Places waiting pods by queue_rank, then as given. All waiting members of a group are decided when
// the first has its turn, whether they are given or not.
// Victims go at once, and those that have a controller are placed again. A pod that has no node is
// tried again if later ones could have changed that. Returns the outcomes in the order decided.
//
// `progress` is told now and then how many pods have been decided.
std::vector<Outcome> schedule(Cluster& cluster, Engine& engine, std::vector<PodId> waiting,
                              const Ask& ask = {},
                              const std::function<void(std::size_t)>& progress = {});

}  // namespace berth::kube
