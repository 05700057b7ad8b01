#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/cluster/budget_index.h"
#include "kube/cluster/budgets.h"

namespace berth::kube::what_if {

// Those of `kubectl drain`.
struct DrainFlags {
  bool force = false;
  bool delete_emptydir_data = false;
  bool disable_eviction = false;
};

// A pod that may not be taken off its node.
struct Blocker {
  enum class Kind : std::uint8_t {
    kBudget,
    kNoController,
    kLocalStorage,
    kNodeName,
    kTerminating,
    kNodeDown
  };

  std::string pod;
  Symbol node;
  Kind kind = Kind::kBudget;
  std::string reason;
};

// A pod that leaves its node, and where its replacement goes.
struct Relocation {
  std::string pod;
  std::string owner;
  Symbol from;
  // Empty if it is stranded, and then the message says why.
  Symbol to;
  Symbol message;
  // As in Stranded.
  bool unsupported = false;
  // The pod that pushed it off a node that is not being emptied, if one did.
  std::string preempted_by;
  // Pods are evicted in waves, counted from 1. Most have their new node within their own wave.
  std::int64_t evicted_in = 0;
  std::int64_t placed_in = 0;
  // Why one that is placed in a later wave had no node at first.
  Symbol waited_for;
};

// For the message of a move. What an operator's own kind of controller does, berth cannot know.
Symbol doubt_about_controller(const Pod& pod);

// Of a terminating pod: set if it should have gone long ago, or cannot go. kubectl waits for it.
std::optional<Blocker> stuck_terminating(const Cluster& cluster, const Pod& pod,
                                         std::optional<Timestamp> now);

// What `kubectl drain` and the eviction API allow. The budgets are counted from the pods. Their
// status adds only what the pods cannot show.
class EvictionPolicy {
 public:
  EvictionPolicy(Cluster& cluster, DrainFlags flags);

  // Of a pod that is not terminating.
  std::optional<Blocker> blocker(const Pod& pod);
  // Where the status of the pod's budget allows no eviction although the count does, both in words.
  std::optional<std::string> disagreement(const Pod& pod);
  // Tells the pod's budgets that it has become healthy (1), or has ceased to be (-1). A trial
  // that is open on the cluster undoes this.
  void count(const Pod& pod, std::int64_t change);

 private:
  std::optional<std::string> budget_refusal(const Pod& pod);

  Cluster& cluster_;
  DrainFlags flags_;
  // Shared with the trials, which may outlive this.
  std::shared_ptr<std::map<Name, BudgetCount>> counts_;
  BudgetIndex budgets_;
};

}  // namespace berth::kube::what_if
