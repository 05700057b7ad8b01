#pragma once

#include "kube/model/pod.h"

namespace berth::kube {

// All that a decision depends on, of a pod that has no volumes and no nominated node.
struct Likeness {
  explicit Likeness(const Pod& pod)
      : ns(pod.ns),
        labels(pod.labels),
        spec(pod.spec),
        controller(pod.controller),
        priority(pod.priority),
        may_preempt(pod.may_preempt) {}

  static bool describes(const Pod& pod) {
    return pod.spec->mounts.empty() && pod.nominated_node.empty() && pod.node.empty();
  }

  Symbol ns;
  Interned<Labels> labels;
  Interned<PodSpec> spec;
  Interned<Controller> controller;
  Priority priority;
  bool may_preempt;

  BERTH_VALUE(Likeness, ns, labels, spec, controller, priority)
};

}  // namespace berth::kube
