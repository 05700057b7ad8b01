#pragma once

#include "kube/cluster/group_standing.h"
#include "kube/scheduler/engine.h"
#include "kube/scheduler/groups/domains.h"

namespace berth::kube {

// A group's waiting members, and what must hold of them. It is good while none of its members
// changes.
struct Gang {
  // Members that are interchangeable as far as the group's counts go.
  struct Role {
    std::vector<PodId> waiting;
    // How many of them must be placed.
    std::int64_t need = 0;
  };
  // The group, or a part of it that has levels of its own.
  struct Unit {
    Levels levels;
    std::vector<Role> roles;
    std::vector<Unit> parts;
    // These three include the members of its parts.
    std::vector<PodId> waiting;
    std::vector<HostId> running;
    std::int64_t need = 0;
    // The next of its siblings is just like it.
    bool has_twin = false;

    std::int64_t size() const { return std::ssize(waiting); }
  };

  Name id;
  // As in podgroup/ml/llama.
  std::string reference;
  GroupStanding standing;
  // Its need is at least 1, also if the group has its minimum.
  Unit whole;
  // The lowest of the waiting members'.
  Priority priority{};
  bool may_preempt = true;
  // Why it cannot start, whatever room there is. Null if it can.
  std::shared_ptr<const Failure> fault;

  // The outermost unit that has a required level or, failing that, any. Null if there is none.
  const Unit* confined_unit() const;
  // The same members under the same levels, of which any `need` will do.
  Gang relaxed(std::int64_t need) const;
};

// Whether a waiting pod cannot be decided by itself.
bool depends_on_group(const Cluster& cluster, const Pod& pod);

// Members that are gated, or that berth cannot evaluate, are not among the waiting.
Gang gather_gang(Engine& engine, const Name& group);

// The level that the members with a node share, of those that the group asks for, and its value.
std::optional<Labels::Label> domain_of(const Cluster& cluster, const Name& group);

}  // namespace berth::kube
