#include "kube/scheduler/groups/gang.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.h"
#include "kube/admission/ownership.h"
#include "kube/scheduler/groups/slots.h"

namespace berth::kube {
namespace {

// The parts that a member is in, the outermost first, each with a name for this instance of it.
using PartPath = std::vector<std::pair<const GroupPart*, std::string>>;

PartPath path_of(const Pod& pod, const GroupRules& rules) {
  const Membership& membership = *pod.spec->group;
  PartPath path;
  // Parents may form a ring.
  for (Symbol next = membership.part; !next.empty() && path.size() < rules.parts.size();) {
    const auto part = std::ranges::find_if(
        rules.parts, [&](const GroupPart& each) { return each.name == next && !each.selector; });
    if (part == rules.parts.end()) break;
    path.emplace(path.begin(), &*part, next.str());
    next = part->parent;
  }
  for (const GroupPart& part : rules.parts) {
    if (!part.selector || !part.selector->matches(*pod.labels)) continue;
    std::string& name = path.emplace_back(&part, part.name.str()).second;
    for (const Symbol& key : part.split_by) {
      if (const Symbol* value = pod.labels->find(key)) name += "-" + value->str();
    }
    break;
  }
  for (const GroupPart& part : membership.own_parts) path.emplace_back(&part, part.name.str());
  return path;
}

// Whether the first comes before the second if runs of digits count as numbers: w-9, w-10.
bool counts_before(std::string_view a, std::string_view b) {
  const auto digits = [](std::string_view text) {
    return std::min(text.find_first_not_of("0123456789"), text.size());
  };
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  // Of two numbers that agree so far, the one with more digits to come is the larger.
  const std::size_t more_in_a = digits(a.substr(same));
  const std::size_t more_in_b = digits(b.substr(same));
  return more_in_a != more_in_b ? more_in_a < more_in_b : a < b;
}

class GangBuilder {
 public:
  GangBuilder(Engine& engine, Gang& gang)
      : engine_(engine),
        cluster_(engine.view().cluster()),
        gang_(gang),
        rules_(*gang.standing.rules) {}

  void build() {
    drafts_.push_back({.unit = {.levels = levels_of(rules_.confinement)}});
    for (const GroupPart& part : rules_.parts) {
      if (!part.selector) counts_[part.name.str()].min_count = part.min_count;
    }
    for (const PodId id : succeeded_members(cluster_, gang_.id)) {
      for (const auto& [part, name] : path_of(cluster_.pod(id), rules_)) ++counts_[name].placed;
    }
    for (const PodId id : members_in_order()) add(id);
    Gang::Unit& whole = gang_.whole = finish(0);
    while (whole.levels.empty() && whole.roles.empty() && whole.parts.size() == 1) {
      whole = Gang::Unit(std::move(whole.parts.front()));
    }
    whole.need = std::max({whole.need, gang_.standing.lacking(), std::int64_t{1}});
    if (whole.levels.empty()) prefer_shared_affinity(whole);
  }

  // Empty if there are enough members, in all and of each part.
  std::string shortage() const {
    if (gang_.whole.size() - unmade_ < gang_.standing.lacking()) {
      return fmt::format("needs {} at once, and fewer {}", counted(gang_.standing.min_count, "pod"),
                         why_few());
    }
    for (const auto& [name, count] : counts_) {
      if (count.placed + count.waiting >= count.min_count) continue;
      return fmt::format("needs {} of {} at once, and fewer {}", counted(count.min_count, "pod"),
                         name, why_few());
    }
    return "";
  }
  // Of a member that berth cannot evaluate. Empty if there is none.
  const std::string& unsupported() const { return unsupported_; }
  bool has_unknown_level() const { return has_unknown_level_; }

 private:
  struct Draft {
    Gang::Unit unit;
    // By the name of a part: its position among the drafts, or the members of a role.
    std::map<std::string, std::size_t> parts;
    std::map<std::string, std::vector<PodId>> roles;
    // How many members each part has that is cut into slices.
    std::map<std::string, std::int64_t> sliced;
    std::string name;
  };
  struct Count {
    std::int64_t min_count = 0;
    std::int64_t placed = 0;
    std::int64_t waiting = 0;
  };

  std::string why_few() const {
    return hindrance_.empty() ? "exist" : "can be scheduled: " + hindrance_;
  }

  Levels levels_of(const Confinement& confinement) {
    Levels levels(confinement, cluster_.catalog());
    has_unknown_level_ |= levels.is_unknown;
    return levels;
  }

  // Slices go by the numbers in the pods' names.
  std::vector<PodId> members_in_order() const {
    const std::span<const PodId> all = cluster_.members_of(gang_.id);
    std::vector<PodId> members(all.begin(), all.end());
    const auto has_parts = [&](PodId id) {
      return !cluster_.pod(id).spec->group->own_parts.empty();
    };
    if (std::ranges::any_of(members, has_parts)) {
      std::ranges::sort(members, counts_before,
                        [&](PodId id) -> std::string_view { return cluster_.pod(id).name; });
    }
    return members;
  }

  bool can_be_decided(const Pod& pod) {
    if (pod.phase == Phase::kNew) hindrance_ = pod.full_name() + " is refused by the API server";
    if (!pod.is_waiting()) return false;
    if (const std::optional<Failure> bar = engine_.screen(pod)) {
      hindrance_ = fmt::format("{} is {}", pod.full_name(), to_string(bar->status));
      if (bar->status == Status::kUnsupported) unsupported_ = bar->untried;
      return false;
    }
    if (pod.origin == Origin::kWorkload && pod.controller->kind == "StatefulSet") note_order(pod);
    return true;
  }

  void note_order(const Pod& pod) {
    const Workload* maker = workload_of(cluster_.catalog(), pod);
    if (maker == nullptr || maker->strategy.parallel || std::exchange(ordered_, maker) != maker) {
      return;
    }
    ++unmade_;
    hindrance_ = maker->reference() +
                 " makes a pod only when the one before is ready. Set its "
                 "podManagementPolicy to Parallel";
  }

  void add(PodId id) {
    const Pod& pod = cluster_.pod(id);
    const bool waits = !is_placed(pod);
    if (waits && !can_be_decided(pod)) return;
    const auto enter = [&](std::size_t draft) {
      Gang::Unit& unit = drafts_[draft].unit;
      if (waits) return unit.waiting.push_back(id);
      unit.running.push_back(*cluster_.host_of(id));
    };
    std::size_t at = 0;
    std::string role;
    enter(at);
    for (auto& [part, name] : path_of(pod, rules_)) {
      if (part->min_count != 0) {
        Count& count = counts_[name];
        count.min_count = part->min_count;
        ++(waits ? count.waiting : count.placed);
      }
      if (part->confinement.empty()) {
        if (part->min_count != 0) role = name;
        continue;
      }
      if (part->slice != 0) name += fmt::format("#{:09}", drafts_[at].sliced[name]++ / part->slice);
      const auto [entry, is_new] = drafts_[at].parts.try_emplace(name, drafts_.size());
      at = entry->second;
      if (is_new) {
        drafts_.push_back({.unit = {.levels = levels_of(part->confinement)},
                           .name = part->min_count != 0 ? name : ""});
      }
      enter(at);
    }
    if (waits) drafts_[at].roles[role].push_back(id);
  }

  // A part that is spread over several units has its minimum in each, as far as it has members.
  std::int64_t need_of(const std::string& part, std::size_t members) const {
    const auto count = counts_.find(part);
    if (count == counts_.end()) return 0;
    return std::clamp<std::int64_t>(count->second.min_count - count->second.placed, 0,
                                    static_cast<std::int64_t>(members));
  }

  Gang::Unit finish(std::size_t position) {
    Draft& draft = drafts_[position];
    Gang::Unit unit = std::move(draft.unit);
    for (auto& [name, members] : draft.roles) {
      const std::int64_t need = need_of(name, members.size());
      unit.roles.push_back({std::move(members), need});
      unit.need += need;
    }
    for (const auto& [name, part] : draft.parts) {
      if (!drafts_[part].unit.waiting.empty()) {
        unit.need += unit.parts.emplace_back(finish(part)).need;
      }
    }
    unit.need = std::max(unit.need, need_of(draft.name, unit.waiting.size()));
    // Those that have begun have no choice of domain, and the large have little.
    std::ranges::stable_sort(unit.parts, std::greater(), [](const Gang::Unit& part) {
      return std::pair(!part.running.empty(), part.size());
    });
    for (std::size_t i = 1; i < unit.parts.size(); ++i) {
      unit.parts[i - 1].has_twin = are_twins(unit.parts[i - 1], unit.parts[i]);
    }
    return unit;
  }

  bool are_twins(const Gang::Unit& a, const Gang::Unit& b) const {
    const auto wants = [&](PodId id) {
      const PodSpec& spec = *cluster_.pod(id).spec;
      return std::tie(spec.footprint.requests, spec.node_affinity, spec.tolerations);
    };
    return a.running.empty() && b.running.empty() && a.levels == b.levels &&
           std::ranges::equal(a.waiting, b.waiting, {}, wants, wants);
  }

  // Members that must be beside each other follow the first into its domain, so that one should be
  // chosen for them all.
  void prefer_shared_affinity(Gang::Unit& unit) const {
    if (unit.waiting.size() < 2) return;
    for (const AffinityTerm& term : *cluster_.pod(unit.waiting.back()).spec->pod_affinity) {
      const auto is_company = [&](PodId id) {
        const Pod& pod = cluster_.pod(id);
        return matches(*term.query, pod.ns, *pod.labels, cluster_.catalog());
      };
      if (term.kind != AffinityTerm::Kind::kRequired ||
          !std::ranges::all_of(unit.waiting, is_company)) {
        continue;
      }
      unit.levels = Levels({.preferred = term.topology_key}, cluster_.catalog());
      return;
    }
  }

  Engine& engine_;
  const Cluster& cluster_;
  Gang& gang_;
  const GroupRules& rules_;
  std::vector<Draft> drafts_;
  // Of the parts that have a minimum.
  std::map<std::string, Count> counts_;
  // What keeps one of the members from being decided.
  std::string hindrance_;
  std::string unsupported_;
  // The members that a StatefulSet would make only once the group has started.
  const Workload* ordered_ = nullptr;
  std::int64_t unmade_ = 0;
  bool has_unknown_level_ = false;
};

// How the members differ in scheduler or priority. Empty if they agree. Kubernetes schedules none
// of them if they differ.
std::string discord_in(const Cluster& cluster, const Gang& gang) {
  const GroupRules& rules = *gang.standing.rules;
  if (!rules.is_uniform || gang.whole.waiting.empty()) return "";
  const Pod& first = cluster.pod(gang.whole.waiting.front());
  Priority priority = first.priority;
  if (const auto* named = cluster.catalog().find<PriorityClass>(rules.priority_class)) {
    priority = named->value;
  }
  if (rules.priority) priority = Priority{*rules.priority};
  for (const PodId id : gang.whole.waiting) {
    const Pod& pod = cluster.pod(id);
    if (pod.spec->scheduler_name != first.spec->scheduler_name) {
      return fmt::format("needs one scheduler for all members, and {} names another",
                         pod.full_name());
    }
    if (pod.priority != priority) {
      return fmt::format("has the priority {}, and {} has another",
                         static_cast<std::int32_t>(priority), pod.full_name());
    }
  }
  return "";
}

// Which of the group's minResources the cluster lacks. Empty if none. What the needed members ask
// for themselves needs no check, as they must fit anyway.
std::string lack_of_resources(const Cluster& cluster, const Gang& gang) {
  if (gang.standing.placed != 0) return "";
  for (const auto& [resource, least] : gang.standing.rules->min_resources) {
    std::vector<Amount> shares;
    shares.reserve(gang.whole.waiting.size());
    for (const PodId id : gang.whole.waiting) shares.push_back(share_of(cluster.pod(id), resource));
    std::ranges::sort(shares);
    shares.resize(static_cast<std::size_t>(gang.whole.need));
    const Sum asked = std::accumulate(shares.begin(), shares.end(), Sum{0});
    // Volcano also lists its quota's names for things, which no node offers.
    if (asked >= least || (asked == 0 && cluster.ledger().largest_capacity(resource) == 0)) {
      continue;
    }
    Sum free = 0;
    for (const HostId host : cluster.nodes()) {
      free += std::max<Sum>(cluster.ledger().free(resource, host), 0);
    }
    if (free >= least) continue;
    return fmt::format("has minResources of {} {}, and the cluster has less free",
                       describe_amount(resource, least), resource.str());
  }
  return "";
}

void clear_needs(Gang::Unit& unit) {
  unit.need = 0;
  for (Gang::Role& role : unit.roles) role.need = 0;
  std::ranges::for_each(unit.parts, clear_needs);
}

bool has_structure(const GroupRules& rules, const Membership& membership) {
  return !rules.confinement.empty() || !rules.parts.empty() || !membership.own_parts.empty() ||
         !rules.unsupported.empty();
}

}  // namespace

const Gang::Unit* Gang::confined_unit() const {
  std::vector<const Unit*> units{&whole};
  const Unit* found = nullptr;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const Unit* unit = units[i];
    if (unit->levels.required) return unit;
    if (found == nullptr && !unit->levels.empty()) found = unit;
    for (const Unit& part : unit->parts) units.push_back(&part);
  }
  return found;
}

Gang Gang::relaxed(std::int64_t need) const {
  Gang copy = *this;
  clear_needs(copy.whole);
  copy.whole.need = need;
  return copy;
}

bool depends_on_group(const Cluster& cluster, const Pod& pod) {
  if (pod.spec->group.empty()) return false;
  const GroupRules* rules = cluster.catalog().rules_of(pod);
  if (rules == nullptr || !rules->min_count || has_structure(*rules, *pod.spec->group)) return true;
  std::int64_t placed = 0;
  for (const PodId id : cluster.members_of(pod.group_id())) {
    if (placed >= *rules->min_count) break;
    placed += is_placed(cluster.pod(id)) ? 1 : 0;
  }
  const bool asks_more = rules->is_uniform || !rules->min_resources.empty() || !rules->may_preempt;
  return placed + (asks_more ? 0 : 1) < *rules->min_count ||
         (placed != 0 && placed < *rules->min_count);
}

Gang gather_gang(Engine& engine, const Name& group) {
  const Cluster& cluster = engine.view().cluster();
  const std::span<const PodId> members = cluster.members_of(group);
  const Pod& sample = cluster.pod(members.back());
  Gang gang{group, group_reference(sample), standing_of(cluster, group)};
  const auto fail = [&](Status status, std::string_view clause, Changes retry_on = 0) {
    gang.fault = std::make_shared<const Failure>(
        Failure{.status = status,
                .untried = fmt::format("{} {}", gang.reference, clause),
                .retry_on = retry_on});
    return std::move(gang);
  };
  if (gang.standing.rules == nullptr) {
    std::ranges::copy_if(members, std::back_inserter(gang.whole.waiting), [&](PodId id) {
      return cluster.pod(id).is_waiting() && !engine.screen(cluster.pod(id));
    });
    return fail(Status::kUnschedulable,
                fmt::format("is missing, and its pods wait for it. It is a PodGroup of {}",
                            to_string(sample.spec->group->dialect)));
  }

  const GroupRules& rules = *gang.standing.rules;
  GangBuilder builder(engine, gang);
  builder.build();
  gang.priority = Priority{std::numeric_limits<std::int32_t>::max()};
  gang.may_preempt = rules.may_preempt;
  for (const PodId id : gang.whole.waiting) {
    const Pod& pod = cluster.pod(id);
    gang.priority = std::min(gang.priority, pod.priority);
    gang.may_preempt &= pod.may_preempt && engine.config().profile_for(pod)->preempts();
  }
  if (!rules.unsupported.empty()) {
    return fail(Status::kUnsupported, "cannot be decided: " + rules.unsupported.str());
  }
  if (builder.has_unknown_level()) {
    return fail(Status::kUnsupported, "requires a tier that no HyperNode of the input has");
  }
  if (const std::string shortage = builder.shortage(); !shortage.empty()) {
    if (builder.unsupported().empty()) {
      return fail(Status::kUnschedulable, shortage, kDevicesChanged);
    }
    return fail(Status::kUnsupported,
                "has a member that cannot be decided: " + builder.unsupported(), kDevicesChanged);
  }
  if (const std::string discord = discord_in(cluster, gang); !discord.empty()) {
    return fail(Status::kUnschedulable, discord);
  }
  if (const std::string lack = lack_of_resources(cluster, gang); !lack.empty()) {
    return fail(Status::kUnschedulable, lack, kNodesChanged | kRoomFreed);
  }
  return gang;
}

std::optional<Labels::Label> domain_of(const Cluster& cluster, const Name& group) {
  std::optional<Levels> levels;
  std::vector<const Node*> nodes;
  for (const PodId id : cluster.members_of(group)) {
    const Pod& pod = cluster.pod(id);
    const GroupRules* rules = cluster.catalog().rules_of(pod);
    if (rules == nullptr || !is_placed(pod)) continue;
    Confinement confinement = rules->confinement;
    for (const auto& [part, name] : path_of(pod, *rules)) {
      if (confinement.empty()) confinement = part->confinement;
    }
    if (confinement.empty()) continue;
    if (!levels) levels.emplace(confinement, cluster.catalog());
    nodes.push_back(&cluster.node(*cluster.host_of(id)));
  }
  for (std::size_t depth = !levels || levels->empty() ? 0 : levels->wanted + 1; depth > 0;
       --depth) {
    const std::span labels = std::span<const Symbol>(levels->labels).first(depth);
    const auto is_near = [&](const Node* node) {
      return share_domain(*nodes.front(), *node, labels);
    };
    if (std::ranges::all_of(nodes, is_near)) {
      return {{labels.back(), *nodes.front()->labels.find(labels.back())}};
    }
  }
  return std::nullopt;
}

}  // namespace berth::kube
