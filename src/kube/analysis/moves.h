#pragma once

#include "kube/analysis/fix.h"
#include "kube/scheduler/engine.h"

// What a fix does to other pods.

namespace berth::kube {

// One after another. Returns false if a pod does not fit its new node.
bool make_moves(Cluster& cluster, Engine& engine, std::span<const Move> moves);
// Adds the steps for the pods that it waits for and that it moves.
void describe_moves(const Cluster& cluster, Fix& fix);

}  // namespace berth::kube
