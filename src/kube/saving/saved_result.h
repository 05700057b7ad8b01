#pragma once

#include "document/writer.h"
#include "kube/analysis/scenario.h"
#include "kube/saving/sources.h"

namespace berth::kube {

// Writes the scenario's books as a snapshot, in which the pods that have got a node and can start
// there are running. `before` are the books that the sources gave, before any workload made pods.
// Returns what has gone unchecked so far, for end_result().
std::vector<Unchecked> begin_result(Writer& writer, const Sources& sources, const Cluster& before,
                                    Scenario& scenario);
void end_result(Writer& writer, const Cluster& before, std::vector<Unchecked> gaps);

}  // namespace berth::kube
