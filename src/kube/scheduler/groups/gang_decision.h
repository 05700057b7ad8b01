#pragma once

#include "kube/scheduler/groups/gang.h"

namespace berth::kube {

// As a Decision, for the waiting members of a group.
struct GangDecision {
  // At once or, if any has victims, when those have gone. The other members stay waiting. To commit
  // it, withdraw the members' nominations first.
  Plan plan;
  // Null if they go at once.
  std::shared_ptr<const Failure> failure;

  bool fits_now() const { return !failure; }
  std::vector<PodId> victims() const;
};

// Like Engine::decide(), it leaves the books as they are. It tries its placements in them
// meanwhile.
GangDecision decide_gang(Cluster& cluster, Engine& engine, const Gang& gang, const Ask& ask = {});

// What that means for each of the gang's waiting members, in their order. One that is left out of a
// plan has neither a plan nor a failure.
std::vector<Decision> by_member(const Cluster& cluster, const Gang& gang,
                                const GangDecision& decision);

// The same for one member, with all of the victims. It has a failure if it is left out.
Decision as_seen_by(PodId id, const Gang& gang, const GangDecision& decision);
// Engine::decide() for a pod that may be in a group.
Decision decide_in_group(Cluster& cluster, Engine& engine, PodId id, const Ask& ask = {});

// The most members that fit together on the hosts, as far as the search finds, up to `most`.
std::vector<Placement> largest_part(Cluster& cluster, Engine& engine, const Gang& gang,
                                    const HostSet& hosts, std::int64_t most);

}  // namespace berth::kube
