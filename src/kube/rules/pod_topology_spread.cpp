#include <algorithm>
#include <cmath>

#include "base/intern.h"
#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

Spread system_defaults() {
  Spread spread;
  spread.soft.list = {{.topology_key = kHostnameLabel, .max_skew = 3},
                      {.topology_key = kZoneLabel, .max_skew = 5}};
  // No keys: a node that lacks one label still takes part in the other constraint.
  return spread;
}

// An empty selector counts no pod, although it matches every one.
PodIndex::Counting counting_for(const PodQuery& query) {
  return query.labels && !query.labels->empty() ? PodIndex::Counting::kNotTerminating
                                                : PodIndex::Counting::kNone;
}

const Scope& scope_of(const Pod& pod, View& view, const SpreadConstraints& all,
                      const SpreadConstraint& one) {
  static const Interned<NodeAffinity> anywhere;
  return view.nodes().scope(all.keys, one.honours_affinity ? pod.spec->node_affinity : anywhere,
                            one.honours_taints ? &pod.spec->tolerations : nullptr);
}

// Keeps the numbers of like pods in the domains of a label close to each other.
class PodTopologySpread final : public Rule {
 public:
  explicit PodTopologySpread(const SpreadSettings& settings)
      : defaults_(settings.defaults.value_or(system_defaults())) {}

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    Interned<PodQuery> family;
    const SpreadConstraints* constraints = constraints_for(pod, view, &Spread::hard, family);
    if (constraints == nullptr) return;
    for (std::size_t which = 0; which < constraints->list.size(); ++which) {
      const Skew skew = skew_of(pod, view, *constraints, which,
                                family.empty() ? constraints->list[which].query : family);
      candidates.keep(skew.domains.grouped(),
                      {.cause = Cause::kSpreadLabelMissing, .which = which});
      candidates.narrow({.cause = Cause::kSpreadSkew, .which = which}, [&](HostSet& hosts) {
        // Only an overlay can take a count below 0, and with it the limit below an empty domain.
        if (skew.most < 0) keep_below_zero(skew.counts, hosts);
        skew.counts.remove_above(skew.most, hosts);
      });
    }
  }

  bool score(const Pod& pod, View& view, const HostSet& feasible, Tally& tally) const override {
    Interned<PodQuery> family;
    const SpreadConstraints* constraints = constraints_for(pod, view, &Spread::soft, family);
    if (constraints == nullptr) return false;

    const HostSet* scored = &feasible;
    if (const HostSet& labelled = view.nodes().scope(constraints->keys, {}, nullptr).hosts();
        labelled != view.cluster().nodes()) {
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
      const std::size_t domains =
          per_host ? scored->size() : count_domains(topology, *scored, view);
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

  // The nodes without the label make one more.
  static std::size_t count_domains(const Topology& topology, const HostSet& hosts, View& view) {
    const bool any_without = !(view.sets().copy(hosts) -= topology.grouped()).empty();
    return topology.count_groups(hosts) + (any_without ? 1 : 0);
  }

  static void keep_below_zero(const GroupCounts& counts, HostSet& hosts) {
    for (const HostId host : hosts) hosts.set(host, counts.on(host) < 0);
  }

  Spread defaults_;
  Interned<std::vector<Symbol>> hostname_key_ = intern(std::vector{kHostnameLabel});
};

}  // namespace

Skew skew_of(const Pod& pod, View& view, const SpreadConstraints& constraints, std::size_t which,
             const Interned<PodQuery>& query) {
  const SpreadConstraint& constraint = constraints.list[which];
  const Topology& topology = view.nodes().topology(constraint.topology_key);
  const Scope& scope = scope_of(pod, view, constraints, constraint);
  const GroupCounts& counts = view.pods().count(query, topology, counting_for(*query), &scope);
  const std::size_t domains = scope.domains(topology);
  const std::int32_t least =
      std::cmp_less(domains, constraint.min_domains) ? 0 : counts.least(domains);
  const bool counts_itself = query->labels && query->labels->matches(*pod.labels);
  const std::int64_t most = std::int64_t{least} + constraint.max_skew - (counts_itself ? 1 : 0);
  return {topology, scope, counts, least,
          static_cast<std::int32_t>(
              std::min<std::int64_t>(most, std::numeric_limits<std::int32_t>::max()))};
}

std::unique_ptr<Rule> pod_topology_spread(const SpreadSettings& settings) {
  return std::make_unique<PodTopologySpread>(settings);
}

}  // namespace berth::kube
