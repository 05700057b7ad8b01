#pragma once

#include "kube/analysis/what_if/drain.h"
#include "kube/report/report.h"

// What goes wrong in evictions, for `drain` and `upgrade`.

namespace berth::kube::what_if {

// As clauses, such as "1 pod cannot be evicted". Empty if the drain succeeds.
std::vector<std::string> troubles_of(const Drain& drain);
// The fields `blockedBy`, `deleted`, `failedJobs`, `disagreements` and `stoppedGroups`.
void write_troubles(Writer& writer, const Drain& drain);
// The pods that are blocked or stranded, with hints.
void show_troubles(Page& page, const Drain& drain, bool wide);
void show_deleted(Page& page, const Drain& drain, bool wide);

}  // namespace berth::kube::what_if
