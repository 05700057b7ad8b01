#pragma once

#include <absl/container/inlined_vector.h>

#include "kube/rules/rule.h"

namespace berth::kube {

class Engine;

// One pod's node, and all else that it takes.
struct Placement {
  PodId pod{};
  HostId host{};
  // They must have gone before it can be committed. The most important first.
  std::vector<PodId> victims;
  std::vector<Reservation> reservations;
  // The node that it was nominated for before commit().
  Symbol nominated_node;
};

// Placements that enter the books together or not at all.
class Plan {
 public:
  Plan() = default;
  // commit() checks each of these in full, and makes its reservations.
  explicit Plan(std::span<const Placement> placements)
      : placements_(placements.begin(), placements.end()) {}

  bool empty() const { return placements_.empty(); }
  std::span<const Placement> placements() const { return placements_; }
  // They are committed in the order in which they were added.
  void add(const Plan& more);

 private:
  friend class Engine;
  friend bool commit(Cluster& cluster, Engine& engine, Plan& plan, bool is_assumed);

  absl::InlinedVector<Placement, 1> placements_;
  // What its one placement is known to fit with, if anything. The books do not log a change to a
  // waiting pod, so their revision does not cover the pod.
  struct Basis {
    Basis(const Cluster& cluster, const Pod& pod)
        : revision(cluster.revision()), spec(pod.spec), labels(pod.labels) {}
    bool operator==(const Basis&) const = default;

    std::uint64_t revision;
    Interned<PodSpec> spec;
    Interned<Labels> labels;
  };
  std::optional<Basis> basis_;
};

// The only way from a decision into the books: binds each pod and makes its reservations. If the
// books have changed since the plan was made, it checks each pod again and reserves for it afresh.
// Returns false, with the books as they were, if any no longer fits.
//
// An assumed pod is one whose binding the API server has yet to confirm.
bool commit(Cluster& cluster, Engine& engine, Plan& plan, bool is_assumed = false);

// Makes the change, without any check.
void apply(Cluster& cluster, const Reservation& reservation);

// The exact inverse of commit(), for one placement of a committed plan. An object that has changed
// since it was reserved is left as it is.
void release(Cluster& cluster, const Placement& placement);

}  // namespace berth::kube
