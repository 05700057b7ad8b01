#pragma once

#include "kube/model/pod.h"

namespace berth::kube {

// What replicas share. It is all that a decision depends on, unless the pod has or is nominated for
// a node, or a rule says that it differs from its replicas.
struct Likeness {
  explicit Likeness(const Pod& pod)
      : ns(pod.ns),
        labels(pod.labels),
        spec(pod.spec),
        controller(pod.controller),
        priority(pod.priority),
        may_preempt(pod.may_preempt) {}

  Symbol ns;
  Interned<Labels> labels;
  Interned<PodSpec> spec;
  Interned<Controller> controller;
  Priority priority;
  bool may_preempt;

  BERTH_VALUE(Likeness, ns, labels, spec, controller, priority)
};

}  // namespace berth::kube
