#pragma once

#include "kube/scheduler/failure.h"
#include "kube/scheduler/filtering.h"

namespace berth::kube {

// What kube-scheduler makes of the verdicts, when no node fits: it knows only each node's first.
struct Diagnosis {
  Diagnosis(const Verdicts& verdicts, View& view)
      : Diagnosis(verdicts, view.cluster().nodes(), view) {}
  // Of only some of the nodes.
  Diagnosis(const Verdicts& verdicts, HostSet nodes, View& view);

  ReasonCounts reasons;
  // The nodes whose first reason an eviction might cure.
  HostSet curable;
};

}  // namespace berth::kube
