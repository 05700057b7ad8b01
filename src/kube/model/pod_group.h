#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kube/model/labels.h"
#include "kube/model/name.h"
#include "kube/model/resources.h"

// Pods that start together or not at all. Every scheduler spells that in its own way, and each
// spelling is decoded into these values.

namespace berth::kube {

enum class GroupDialect : std::uint8_t {
  kNative,
  kCoscheduling,
  kOldCoscheduling,  // In the API group scheduling.sigs.k8s.io.
  kVolcano,
  kKai,
  kKueue,
};
// For sentences: "Volcano".
std::string_view to_string(GroupDialect dialect);
// What a group, or the levels of a topology, are filed under. Dialects may share a name.
Symbol group_key(GroupDialect dialect, std::string_view name);

// How close together some pods must be, or should be.
struct Confinement {
  // Each is a node label, or another name for one of the topology's levels.
  Symbol required;
  Symbol preferred;
  // The key of its TopologyLevels. That of Kueue's has no name, as any that has the level will do.
  Symbol topology;

  bool empty() const { return required.empty() && preferred.empty(); }
  BERTH_VALUE(Confinement, required, preferred, topology)
};

// Some of a group's members, with rules of their own.
struct GroupPart {
  Symbol name;
  Symbol parent;
  std::int64_t min_count = 0;
  Confinement confinement;
  // If not 0, each run of so many members is a part of its own.
  std::int64_t slice = 0;
  // If set, it has the members that match, and each combination of these labels' values is a part
  // of its own.
  std::optional<Selector> selector;
  std::vector<Symbol> split_by;

  BERTH_VALUE(GroupPart, name, parent, min_count, confinement, slice)
};

struct GroupRules {
  // How many members must have a node, if any has. Unset for all that exist.
  std::optional<std::int64_t> min_count;
  Confinement confinement;
  std::vector<GroupPart> parts;
  // What the cluster must have free in all before the group starts.
  Amounts min_resources;
  // If one member is preempted, all are.
  bool goes_whole = false;
  bool may_preempt = true;
  // The members must have one scheduler and one priority, which is this one if it is set.
  bool is_uniform = false;
  std::optional<std::int32_t> priority;
  Symbol priority_class;
  // The queue that admits it, if its scheduler has queues.
  Symbol queue;
  // The fields that berth does not evaluate.
  std::vector<Symbol> unchecked;
  // Why berth cannot tell where the members go. Empty if it can.
  Symbol unsupported;

  BERTH_VALUE(GroupRules, min_count, confinement, parts, queue)
};

// What a pod says of its group.
struct Membership {
  GroupDialect dialect = GroupDialect::kNative;
  // The group's name, and its group_key().
  Symbol name;
  Symbol key;
  // The key of the PodGroup that has its rules, and which of that one's entries they are.
  Symbol object;
  Symbol entry;
  // Its part among those of the rules.
  Symbol part;
  // The parts that it declares itself, the outermost first.
  std::vector<GroupPart> own_parts;
  // The rules that hold while there is no such PodGroup, if its spelling needs none.
  std::optional<Interned<GroupRules>> implied;

  // In the PodGroup of that name.
  void join(GroupDialect its_dialect, std::string_view its_name);
  BERTH_VALUE(Membership, key, part, own_parts, implied)
};

// Also a Workload of Kubernetes 1.35, which has the rules of several groups.
struct PodGroup {
  // What its status says.
  struct Status {
    // Of the native kind: True or False, as its condition of being scheduled is.
    Symbol phase;
    Symbol message;
    std::int64_t running = 0;

    bool operator==(const Status&) const = default;
  };

  Name name;
  GroupDialect dialect = GroupDialect::kNative;
  Symbol api_version;
  Symbol uid;
  // Only a Workload's entries have names.
  std::map<Symbol, Interned<GroupRules>> entries;
  Status status;
  // The input lacks it, but shows that it exists.
  bool is_supposed = false;

  Name key() const { return {name.ns, group_key(dialect, name.name.str())}; }
  // The type of the native kind's condition of being scheduled.
  std::string_view condition() const;
  bool operator==(const PodGroup&) const = default;
};

// A Topology of Kueue or KAI, or the tiers of Volcano's HyperNodes.
struct TopologyLevels {
  struct Level {
    Symbol label;
    Symbol alias;
    std::int64_t tier = 0;

    bool operator==(const Level&) const = default;
  };

  Name name;
  GroupDialect dialect = GroupDialect::kKueue;
  // The widest first.
  std::vector<Level> levels;

  Name key() const { return {{}, group_key(dialect, name.name.str())}; }
  // By label or alias. A number stands for the widest tier up to it, or else the narrowest.
  std::optional<std::size_t> find(const Symbol& level) const;
  bool operator==(const TopologyLevels&) const = default;
};

struct HyperNode {
  // It selects by one of the three.
  struct Member {
    bool is_node = true;
    Symbol name;
    Symbol pattern;
    std::optional<Selector> labels;

    bool operator==(const Member&) const = default;
  };

  Name name;
  std::int64_t tier = 0;
  Symbol tier_name;
  std::vector<Member> members;

  bool operator==(const HyperNode&) const = default;
};

// The name of the TopologyLevels that stand for all HyperNodes.
inline constexpr std::string_view kHyperNodeLevels = "hypernodes";

}  // namespace berth::kube
