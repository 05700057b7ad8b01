#pragma once

#include "kube/analysis/fix.h"
#include "kube/analysis/scenario.h"
#include "kube/cluster/budget_index.h"

namespace berth::kube {

// The pods that are in a replica's way: which of them a fix may disturb, and how few will do.
class Neighbours {
 public:
  // `replica` is any one of those that are to be helped.
  Neighbours(Scenario& scenario, Pod replica);

  // Not a pod of the same application, one that it needs beside it, one that belongs to its node,
  // one that a group needs, or one whose budget allows no eviction.
  bool may_evict(const Pod& other);
  // Nor one that has its node only in these books, or that would lose its work.
  bool may_move(PodId id);

  // These add to the fix what gives `fix.pod` a place on the host, or return false. They leave the
  // books as they were.
  bool await_terminating(Fix& fix, HostId host);
  bool move_away(Fix& fix, HostId host);

 private:
  bool is_kin(const Pod& other) const;
  bool fits_without(const Fix& fix, HostId host, const std::vector<PodId>& gone);
  bool would_make_room(const Pod& pod, HostId host, const std::vector<PodId>& gone) const;
  bool move_for_devices(Fix& fix, HostId host, const std::vector<PodId>& movable);
  bool try_move(Fix& fix, HostId host, const std::vector<PodId>& pods);
  bool move(Fix& fix, HostId host, const std::vector<PodId>& pods);

  Scenario& scenario_;
  Cluster& cluster_;
  const Pod replica_;
  BudgetIndex budgets_;
  // Those that have a node only in these books, or have been found to have nowhere else to go.
  std::vector<bool> is_fixed_;
  std::size_t moves_tried_ = 0;
};

}  // namespace berth::kube
