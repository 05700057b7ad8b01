#include "kube/rules/skew.h"

#include <utility>

namespace berth::kube {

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

Skew skew_of(const Pod& pod, View& view, const SpreadConstraints& constraints, std::size_t which,
             const Interned<PodQuery>& query) {
  const SpreadConstraint& constraint = constraints.list[which];
  const Topology& topology = view.nodes().topology(constraint.topology_key);
  const Scope& scope = scope_of(pod, view, constraints, constraint);
  const GroupCounts& counts = view.pods().count(query, topology, counting_for(*query), &scope);
  const std::size_t domains = scope.domains(topology);
  const std::int64_t least =
      std::cmp_less(domains, constraint.min_domains) ? 0 : counts.least(domains);
  const bool counts_itself = query->labels && query->labels->matches(*pod.labels);
  return {topology, scope, counts, least, least + constraint.max_skew - (counts_itself ? 1 : 0)};
}

}  // namespace berth::kube
