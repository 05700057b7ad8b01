#pragma once

#include "kube/analysis/what_if/add_nodes.h"
#include "kube/analysis/what_if/capacity.h"
#include "kube/analysis/what_if/check.h"
#include "kube/analysis/what_if/drain.h"
#include "kube/analysis/what_if/outage.h"
#include "kube/analysis/what_if/repack.h"
#include "kube/analysis/what_if/rightsize.h"
#include "kube/analysis/what_if/rollout.h"
#include "kube/analysis/what_if/scale.h"
#include "kube/analysis/what_if/upgrade.h"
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
Report report_of(const Rightsizing& answer);
Report report_of(const Scaling& scaling);
Report report_of(const Upgrade& upgrade);

}  // namespace berth::kube::what_if
