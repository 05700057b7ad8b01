#pragma once

#include <span>

#include "kube/scheduler/engine.h"

namespace berth::kube {

// Works out by sums how much of some scarce resources each replica could ask for, if all are to
// fit. Rules about other pods can only be guessed at, so each result must still be tried.
class Sizing {
 public:
  // `stuck` is one of the replicas that has no node. The room that the others hold counts as free.
  Sizing(Engine& engine, std::span<const PodId> replicas, const Pod& stuck,
         std::span<const ResourceName> scarce);

  // Of what they ask for now. 0 if no share is small enough.
  double largest_share() const;
  Amounts scaled(double share) const;
  // That share, and as much more as still lets each node take as many.
  Amounts amounts_at(double share) const;

 private:
  struct Room {
    // Whatever they ask for of the scarce resources.
    std::int64_t most_pods = 0;
    Amounts free;
  };

  static std::int64_t pods_in(const Room& room, const Amounts& each);

  std::int64_t wanted_;
  Amounts requests_;
  std::vector<Room> rooms_;
};

}  // namespace berth::kube
