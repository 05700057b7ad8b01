#pragma once

#include "kube/analysis/replicas.h"

// What the owner of some pods has written, as opposed to what controllers, admission and webhooks
// have made of it.

namespace berth::kube {

// The workload's template. Where the input lacks it, as much of it as `sample`, one of the pods,
// shows.
PodTemplate template_of(const Replicas& replicas, const Pod& sample);

// Marks the containers that the template does not state.
void mark_injected(Pod& pod, const PodTemplate& stated);

inline PodTemplate as_template(const Pod& pod) { return {pod.labels, pod.spec, pod.node}; }

// Makes to `target` the changes that lead from `before` to `after`.
PodTemplate carry_edits(const PodTemplate& before, const PodTemplate& after, PodTemplate target);

}  // namespace berth::kube
