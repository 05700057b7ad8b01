#pragma once

#include "kube/analysis/what_if/add_nodes.h"
#include "kube/report/report.h"

// The nodes that are to be added, for `add-nodes` and `scale`.

namespace berth::kube::what_if {

// "2 nodes like west-2", or "3 nodes (2 large, 1 small) for a price of 0.96".
std::string describe_purchases(const Growth& growth);
// The fields `nodes`, `types`, `zones`, `price`, `lowerBound` and `cheapest`.
void write_purchases(Writer& writer, const Growth& growth);
// Shows nothing if describe_purchases() says it all.
void show_purchases(Page& page, const Growth& growth, bool wide);

}  // namespace berth::kube::what_if
