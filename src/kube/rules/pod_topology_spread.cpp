#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "kube/model/decode.h"
#include "kube/rules/cure.h"
#include "kube/rules/rule.h"
#include "kube/rules/skew.h"

namespace berth::kube {
namespace {

Spread system_defaults() {
  Spread spread;
  spread.soft.list = {{.topology_key = kHostnameLabel, .max_skew = 3},
                      {.topology_key = kZoneLabel, .max_skew = 5}};
  // No keys: a node that lacks one label still takes part in the other constraint.
  return spread;
}

// Null if the constraint is the profile's, and not the pod's own.
const SpreadConstraint* constraint_of(const Obstacle& obstacle) {
  const std::vector<SpreadConstraint>& hard = obstacle.pod.spec->spread->hard.list;
  return hard.empty() ? nullptr : &hard[obstacle.reason.which];
}

std::string name_constraint(const Obstacle& obstacle) {
  const SpreadConstraint* own = constraint_of(obstacle);
  if (own == nullptr) return "the profile's default spreading";
  return fmt::format("spreading over {} with maxSkew {}", own->topology_key.str(), own->max_skew);
}

// An earlier step may have changed the constraint already.
template <typename Edit>
void edit_constraint(const SpreadConstraint& stated, Cure& cure, Edit edit) {
  cure.edit(&PodSpec::spread, [&](Spread& spread) {
    const auto own = std::ranges::find(spread.hard.list, stated);
    if (own != spread.hard.list.end()) edit(spread, own);
  });
}

bool make_soft(const Obstacle& obstacle, Cure& cure) {
  const SpreadConstraint* stated = constraint_of(obstacle);
  if (stated == nullptr) return false;
  cure.add(fmt::format("set whenUnsatisfiable: ScheduleAnyway for spreading over {}, a label that "
                       "the node lacks",
                       stated->topology_key.str()),
           distance::kSerious);
  edit_constraint(*stated, cure, [](Spread& spread, auto own) {
    spread.soft.list.push_back(*own);
    spread.hard.list.erase(own);
    spread = {SpreadConstraints::of(spread.hard.list), SpreadConstraints::of(spread.soft.list)};
  });
  return true;
}

std::string holding_down(const Skew& skew, const SpreadConstraint& constraint) {
  const std::size_t domains = skew.scope.domains(skew.domains);
  if (std::cmp_less(domains, constraint.min_domains)) {
    return fmt::format("there are {} and minDomains is {}",
                       counted(static_cast<std::int64_t>(domains), "domain"),
                       constraint.min_domains);
  }
  std::set<std::string> emptiest;
  for (const HostId host : skew.scope.hosts()) {
    if (skew.counts.on(host) == skew.least) {
      emptiest.insert(skew.domains.key_of(skew.domains.group_of(host)).str());
    }
  }
  return fmt::format("{} hold{} the minimum at {}",
                     list_some(std::vector(emptiest.begin(), emptiest.end()), 3),
                     emptiest.size() == 1 ? "s" : "", skew.least);
}

bool allow_skew(const Obstacle& obstacle, Cure& cure) {
  constexpr double kPerUnit = 0.05;
  const SpreadConstraint* stated = constraint_of(obstacle);
  if (stated == nullptr) return false;
  const auto& [reason, pod, host, view] = obstacle;
  const Skew skew = skew_of(pod, view, pod.spec->spread->hard, reason.which, stated->query);
  const std::string where = fmt::format("for spreading over {} ({})", stated->topology_key.str(),
                                        holding_down(skew, *stated));
  if (cure.is_alternative && !stated->honours_taints) {
    cure.add("set nodeTaintsPolicy: Honor " + where, distance::kSlight);
    edit_constraint(*stated, cure, [](Spread&, auto own) { own->honours_taints = true; });
    return true;
  }
  const auto more =
      static_cast<std::int32_t>(std::max<std::int64_t>(skew.counts.on(host) - skew.most, 1));
  const std::vector<SpreadConstraint>& at_first = cure.stated->spread->hard.list;
  const auto first =
      std::ranges::find(at_first, stated->topology_key, &SpreadConstraint::topology_key);
  const std::int32_t from = first != at_first.end() ? first->max_skew : stated->max_skew;
  const std::int32_t to = stated->max_skew + more;
  cure.set("maxSkew " + stated->topology_key.str(),
           fmt::format("raise maxSkew from {} to {} {}", from, to, where),
           std::min(distance::kSlight + kPerUnit * (to - from), distance::kDisruptive));
  edit_constraint(*stated, cure, [&](Spread&, auto own) { own->max_skew = to; });
  return true;
}

constexpr Cause kLabelMissing(
    {"node(s) didn't match pod topology spread constraints (missing required label)",
     name_constraint},
    Cause::Eviction::kIsUseless, kNodesChanged, make_soft);
constexpr Cause kSkewed({"node(s) didn't match pod topology spread constraints", name_constraint},
                        Cause::Eviction::kMayHelp, kRoomFreed | kPodArrived | kSelectionChanged,
                        allow_skew);

// Keeps the numbers of like pods in the domains of a label close to each other.
class PodTopologySpread final : public Rule {
 public:
  explicit PodTopologySpread(Value args) {
    expect_arguments(args, {"defaultConstraints", "defaultingType"});
    const Value constraints = args["defaultConstraints"];
    for (const Value constraint : constraints.items()) {
      // There is no labelSelector: each pod's comes from its Services and its controller.
      expect_fields(constraint, {"maxSkew", "topologyKey", "whenUnsatisfiable", "minDomains",
                                 "nodeAffinityPolicy", "nodeTaintsPolicy", "matchLabelKeys"});
    }
    if (decode_choice(args["defaultingType"], {"List", "System", ""}) == 0) {
      defaults_ = decode_spread(constraints, {});
    } else if (constraints.size() != 0) {
      constraints.fail("these need defaultingType: List");
    }
  }

  Traits traits(const Pod& pod) const override {
    const Spread& spread = pod.spec->spread.empty() ? defaults_ : *pod.spec->spread;
    const bool is_hard = !spread.hard.list.empty();
    return {.reaches_other_nodes = is_hard, .awaits_balance = is_hard};
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    Interned<PodQuery> family;
    const SpreadConstraints* constraints = constraints_for(pod, view, &Spread::hard, family);
    if (constraints == nullptr) return;
    for (std::size_t which = 0; which < constraints->list.size(); ++which) {
      const Skew skew = skew_of(pod, view, *constraints, which,
                                family.empty() ? constraints->list[which].query : family);
      candidates.keep(skew.domains.grouped(), {&kLabelMissing, which});
      candidates.narrow({&kSkewed, which}, [&](HostSet& hosts) {
        // Only an overlay can take a count below 0, and with it the limit below an empty domain.
        if (skew.most < 0) keep_below_zero(skew.counts, hosts);
        skew.counts.remove_above(skew.most, hosts);
      });
    }
  }

  void keep_curable(const Reason& reason, const Pod& pod, View& view,
                    HostSet& hosts) const override {
    if (reason.cause != &kSkewed || pod.spec->spread.empty()) return;
    view.pods().keep_hosting(pod.spec->spread->hard.list[reason.which].query, pod.priority, hosts);
  }

  bool score(const Pod& pod, View& view, const HostSet& feasible, Tally& tally) const override {
    Interned<PodQuery> family;
    const SpreadConstraints* constraints = constraints_for(pod, view, &Spread::soft, family);
    if (constraints == nullptr) return false;

    const HostSet* scored = &feasible;
    if (const Scope& scope = view.nodes().scope(constraints->keys, {}, nullptr);
        scope.size() != view.cluster().node_count()) {
      const HostSet& labelled = scope.hosts();
      tally.add(view.sets().copy(feasible) -= labelled, Tally::kIgnored);
      scored = &(view.sets().copy(feasible) &= labelled);
    }
    for (const SpreadConstraint& constraint : constraints->list) {
      const Interned<PodQuery>& query = family.empty() ? constraint.query : family;
      const Topology& topology = view.nodes().topology(constraint.topology_key);
      const bool per_host = constraint.topology_key == kHostnameLabel;
      const GroupCounts& counts =
          per_host ? view.pods().count(query, view.nodes().each_host(), counting_for(*query),
                                       &view.nodes().scope(hostname_key_, {}, nullptr))
                   : view.pods().count(query, topology, counting_for(*query),
                                       &scope_of(pod, view, *constraints, constraint));
      tally.add(topology.grouped(), constraint.max_skew - 1);
      if (counts.empty()) continue;
      const std::size_t domains = per_host ? scored->size() : count_domains(topology, *scored);
      tally.add(counts, std::log(static_cast<double>(domains + 2)));
    }
    return true;
  }

  Score normalise(const Pod&, double points, PointRange range) const override {
    if (std::isnan(points)) return 0;
    const std::int64_t most = std::llround(range.most);
    if (most == 0) return kMaxScore;
    return static_cast<Score>(kMaxScore *
                              (most + std::llround(range.least) - std::llround(points)) / most);
  }

 private:
  // Null if there are none of the kind. Default constraints are about the pod's `family`.
  const SpreadConstraints* constraints_for(const Pod& pod, View& view,
                                           SpreadConstraints Spread::* kind,
                                           Interned<PodQuery>& family) const {
    const bool has_own = !pod.spec->spread.empty();
    const SpreadConstraints& constraints = (has_own ? *pod.spec->spread : defaults_).*kind;
    if (constraints.list.empty()) return nullptr;
    if (!has_own) family = view.families().of(pod);
    return has_own || !family.empty() ? &constraints : nullptr;
  }

  // The nodes without the label count as one more domain.
  static std::size_t count_domains(const Topology& topology, const HostSet& hosts) {
    return topology.count_groups(hosts) + (topology.grouped().includes(hosts) ? 0 : 1);
  }

  static void keep_below_zero(const GroupCounts& counts, HostSet& hosts) {
    for (const HostId host : hosts) hosts.set(host, counts.on(host) < 0);
  }

  // For pods without constraints of their own.
  Spread defaults_ = system_defaults();
  Interned<std::vector<Symbol>> hostname_key_ = intern(std::vector{kHostnameLabel});
};

}  // namespace

extern const RuleInfo kPodTopologySpread("PodTopologySpread", "SPREAD",
                                         kPreFilter | kFilter | kPreScore | kScore, 2,
                                         Depends::kOnPods, make_rule<PodTopologySpread>);

}  // namespace berth::kube
