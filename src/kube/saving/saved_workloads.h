#pragma once

#include "kube/analysis/scenario.h"
#include "kube/saving/item_writer.h"

namespace berth::kube {

// Writes the workloads and the custom resources of a result, so that their controllers would leave
// its pods as they are. `before` are the books as they were read. Returns what could not be saved.
std::vector<Unchecked> save_workloads(ItemWriter& items, const Sources& sources,
                                      const Cluster& before, const Scenario& after);

}  // namespace berth::kube
