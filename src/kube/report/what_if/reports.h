#pragma once

#include "kube/analysis/what_if/add_nodes.h"
#include "kube/analysis/what_if/capacity.h"
#include "kube/analysis/what_if/check.h"
#include "kube/analysis/what_if/drain.h"
#include "kube/analysis/what_if/outage.h"
#include "kube/analysis/what_if/repack.h"
#include "kube/analysis/what_if/rollout.h"
#include "kube/report/report.h"

namespace berth::kube::what_if {

// The answer must outlive its report. The cluster need not.
Report report_of(const Capacity& capacity);
Report report_of(const Check& check);
Report report_of(const Drain& drain);
Report report_of(const Outage& outage);
Report report_of(const Rollout& rollout);
Report report_of(const Growth& growth);
Report report_of(const Repack& repack);

}  // namespace berth::kube::what_if
