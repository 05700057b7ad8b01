#pragma once

#include "kube/analysis/device_books.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

struct Growth {
  struct Placement {
    std::string pod;
    Symbol node;
  };

  Symbol like;
  std::int64_t nodes = 0;
  // What a copy has left for the pending pods, and how many pods it runs from the start.
  Amounts room;
  DeviceCounts devices;
  std::int64_t daemons = 0;
  std::vector<Stranded> unfit_daemons;
  // In the order decided.
  std::vector<Placement> placements;
  // The pods that a further copy would not help.
  std::vector<Stranded> still_pending;
  // The moves that would place those pods without a copy, in words. Empty if none were found.
  std::string instead;
  Backlog backlog;
};

// How many copies of the node the pods need that find no place without them: a number with which
// the scheduler places all that copies can help, while with one fewer it does not.
Growth add_nodes(Scenario& scenario, HostId like);

}  // namespace berth::kube::what_if
