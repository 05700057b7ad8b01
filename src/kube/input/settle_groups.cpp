#include "kube/input/settle_groups.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/intern.h"
#include "base/text.h"
#include "kube/input/hyper_nodes.h"

namespace berth::kube {
namespace {

// What the pods and the templates show of one group.
struct GroupSighting {
  // A member, as far as its namespace and spec go.
  Pod sample;
  std::int64_t active = 0;
  bool has_started = false;
  bool is_new = false;
  // Its members come and go one by one.
  bool is_loose = false;
  // The manifests that make members.
  std::set<std::string> makers;
  std::set<Symbol> topologies;
};

class GroupSettler {
 public:
  explicit GroupSettler(Inventory& inventory) : catalog_(inventory.catalog) {
    for (const auto& [key, group] : catalog_.all<PodGroup>()) present_.insert(group.dialect);
    inventory.pods.for_each([&](PodId, const Pod& pod) {
      if (pod.spec->group.empty() || pod.is_finished() || pod.is_terminating()) return;
      GroupSighting& group = see(pod.ns, pod.spec);
      ++group.active;
      group.has_started |= pod.holds_room();
      group.is_new |= pod.origin != Origin::kCluster;
      group.is_loose |= pod.controller->kind == "ReplicaSet" || pod.controller->kind == "DaemonSet";
    });
    for (const auto& [key, workload] : catalog_.all<Workload>()) {
      if (workload.pod.spec->group.empty() || workload.replicas == 0) continue;
      GroupSighting& group = see(key.ns, workload.pod.spec);
      if (!workload.observed) group.makers.insert(workload.reference());
    }
  }

  std::vector<Unchecked> run() && {
    for (auto& [id, group] : sightings_) {
      if (const GroupRules* rules = catalog_.rules_of(group.sample)) {
        note_rules(group, *rules);
      } else if (!present_.contains(group.sample.spec->group->dialect)) {
        note_absence(group);
      }
    }
    for (const auto& [gap, groups] : of_stored_) {
      gaps_.push_back(
          {gap.first, groups.front(), fmt::format("{}: {}", list_some(groups, 3), gap.second)});
    }
    return std::move(gaps_);
  }

 private:
  GroupSighting& see(const Symbol& ns, const Interned<PodSpec>& spec) {
    GroupSighting& group = sightings_[{ns, spec->group->key}];
    if (group.sample.spec == spec) return group;
    group.sample = {.ns = ns, .spec = spec};
    for (const GroupPart& part : spec->group->own_parts) {
      group.topologies.insert(part.confinement.topology);
    }
    return group;
  }

  // `check` looks for what is about the objects of a release.
  void note(const GroupSighting& group, Unchecked::Kind kind, std::string_view clause) {
    const std::string reference =
        reference_to("PodGroup", {group.sample.ns, group.sample.spec->group->name});
    if (group.makers.empty() && !group.is_new) {
      return of_stored_[{kind, std::string(clause)}].push_back(reference);
    }
    for (const std::string& object : group.makers.empty() ? std::set{reference} : group.makers) {
      gaps_.push_back({kind, object, fmt::format("{}: {}", reference, clause)});
    }
  }

  void note_rules(GroupSighting& group, const GroupRules& rules) {
    using enum Unchecked::Kind;
    const std::string_view scheduler = to_string(group.sample.spec->group->dialect);
    if (!rules.queue.empty()) {
      note(group, kQueue,
           fmt::format("{} admits it through the queue {}, whose quotas, fair shares and "
                       "preemption berth does not evaluate",
                       scheduler, rules.queue.str()));
    }
    std::vector<std::string> fields;
    fields.reserve(rules.unchecked.size());
    for (const Symbol& field : rules.unchecked) fields.push_back(field.str());
    if (!fields.empty()) note(group, kGroup, "berth does not evaluate its " + join(fields, ", "));

    group.topologies.insert(rules.confinement.topology);
    for (const GroupPart& part : rules.parts) group.topologies.insert(part.confinement.topology);
    for (const Symbol& topology : group.topologies) {
      // Kueue's levels are plain labels, and its Topology only adds more.
      if (topology.empty() || topology == group_key(GroupDialect::kKueue, "")) continue;
      if (catalog_.find<TopologyLevels>(topology) != nullptr) continue;
      note(group, kGroup, fmt::format("the input lacks its topology {}", topology.str()));
    }
  }

  // A dump of nodes and pods has no PodGroups.
  void note_absence(const GroupSighting& group) {
    const Membership& membership = *group.sample.spec->group;
    std::string clause = fmt::format(
        "the input has no PodGroup of {}. Add the output of `kubectl get podgroups -A -o json`",
        to_string(membership.dialect));
    if (group.has_started || group.is_loose) {
      const std::int64_t count = group.is_loose ? 1 : group.active;
      clause += fmt::format(". berth supposes that it needs {} at once", counted(count, "pod"));
      const std::string& object = membership.object.str();
      PodGroup supposed{.name = {group.sample.ns, Symbol(object.substr(object.find('/') + 1))},
                        .dialect = membership.dialect,
                        .is_supposed = true};
      if (const auto* known = catalog_.find<PodGroup>(supposed.key())) supposed = *known;
      supposed.entries[membership.entry] = intern(GroupRules{.min_count = count});
      catalog_.put(std::move(supposed));
    }
    note(group, Unchecked::Kind::kGroup, clause);
  }

  Catalog& catalog_;
  std::set<GroupDialect> present_;
  std::map<Name, GroupSighting> sightings_;
  std::vector<Unchecked> gaps_;
  // A cluster may have thousands of groups in one queue, and they share a note.
  std::map<std::pair<Unchecked::Kind, std::string>, std::vector<std::string>> of_stored_;
};

}  // namespace

std::vector<Unchecked> settle_groups(Inventory& inventory) {
  label_by_hyper_nodes(inventory);
  return GroupSettler(inventory).run();
}

}  // namespace berth::kube
