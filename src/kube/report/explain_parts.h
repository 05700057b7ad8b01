#pragma once

#include "kube/analysis/explanation.h"
#include "kube/report/report.h"

// The parts of explain_report() that are not about the pod and the nodes.

namespace berth::kube {

// The workload as a whole.
void write_whole(Writer& writer, const Cluster& cluster, const Explanation& explanation);
void show_whole(Page& page, const Cluster& cluster, const Explanation& explanation);

// What `berth schedule` and the real cluster say besides.
void write_other_views(Writer& writer, const Cluster& cluster, const Explanation& explanation);
void show_other_views(Page& page, const Cluster& cluster, const Explanation& explanation);

// Nothing for a pod that asks for no device.
void write_devices(Writer& writer, const Explanation& explanation);
void show_devices(Page& page, const Explanation& explanation, bool wide);

void write_fixes(Writer& writer, const Cluster& cluster, const Explanation& explanation);
void show_fixes(Page& page, const Cluster& cluster, const Explanation& explanation);

}  // namespace berth::kube
