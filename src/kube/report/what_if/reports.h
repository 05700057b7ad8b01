#pragma once

#include "kube/analysis/what_if/drain.h"
#include "kube/report/report.h"

namespace berth::kube::what_if {

// The answer must outlive its report. The cluster need not.
Report report_of(const Drain& drain);

// The sentence that leads the answer. JSON has it as `summary`.
std::string summary_of(const Drain& drain);

}  // namespace berth::kube::what_if
