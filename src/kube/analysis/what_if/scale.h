#pragma once

#include "kube/analysis/what_if/add_nodes.h"
#include "kube/analysis/what_if/scale_plan.h"
#include "kube/analysis/what_if/update.h"

namespace berth::kube::what_if {

struct Scaling {
  struct Row {
    std::string object;
    // How many pods it had, how many it is to have, and how many of those run.
    std::int64_t before = 0;
    std::int64_t wanted = 0;
    std::int64_t reached = 0;
    // What stops the next one. Empty if it reaches its number.
    Symbol limited_by;
    // That is the API server or its controller, and no node would help.
    bool is_refused = false;
  };

  std::vector<Row> rows;
  // The row that is stopped first if all grow at an even rate.
  std::optional<std::size_t> first_stop;
  // Their own pods that do not run, and the pods that they preempt and that find no other node.
  std::vector<Stranded> still_pending;
  std::vector<Victim> preempted;
  // The nodes that all waiting pods then need, if any of those above waits for a node.
  std::optional<Growth> growth;
  // See ScalePlan::unknown().
  std::vector<std::string> unknown;
  std::vector<Unchecked> unchecked;
  Backlog backlog;

  bool fits() const { return still_pending.empty() && unknown.empty(); }
};

// Takes away the pods that are too many, and then adds and schedules those that are lacking. With
// no type in `choice`, further nodes are like the cluster's own. Throws InputError past
// kMostCopies.
Scaling scale(Scenario& scenario, const ScalePlan& plan, const NodeChoice& choice,
              const OnResult& on_result = {});

}  // namespace berth::kube::what_if
