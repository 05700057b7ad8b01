#pragma once

#include "kube/analysis/triage.h"
#include "kube/report/report.h"

namespace berth::kube {

// The root causes, for `schedule` and `audit`.
void write_holdups(Writer& writer, std::span<const Holdup> holdups);
void show_holdups(Page& page, std::span<const Holdup> holdups, bool wide);

}  // namespace berth::kube
