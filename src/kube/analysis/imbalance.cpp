#include "kube/analysis/imbalance.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/admission/ownership.h"
#include "kube/rules/skew.h"

namespace berth::kube {
namespace {

// Of the controllers that run old and new pods side by side.
Symbol ignored_revision_label(const Pod& pod, const PodQuery& query) {
  for (const Symbol& label : {kTemplateHashLabel, Symbol("rollouts-pod-template-hash")}) {
    if (pod.labels->find(label) != nullptr && query.labels &&
        std::ranges::count(query.labels->requirements, label, &Requirement::key) == 0) {
      return label;
    }
  }
  return {};
}

}  // namespace

std::vector<Imbalance> find_imbalances(const Pod& pod, SpreadConstraints Spread::* kind,
                                       View& view) {
  const SpreadConstraints& constraints = (*pod.spec->spread).*kind;
  std::vector<Imbalance> found;
  for (std::size_t which = 0; which < constraints.list.size(); ++which) {
    const SpreadConstraint& constraint = constraints.list[which];
    const Skew skew = skew_of(pod, view, constraints, which, constraint.query);
    std::pair<std::int64_t, Symbol> fullest;
    for (const auto& [group, count] : skew.counts.counts()) {
      if (count >= fullest.first) fullest = std::max(fullest, {count, skew.domains.key_of(group)});
    }
    if (fullest.first - skew.least <= constraint.max_skew) continue;
    found.push_back({constraint.topology_key, kind == &Spread::hard, constraint.max_skew,
                     fullest.second, fullest.first, skew.least,
                     ignored_revision_label(pod, *constraint.query)});
  }
  return found;
}

std::string describe(const Imbalance& imbalance) {
  return fmt::format(
      "Its pods are spread over {} with a skew of {} where maxSkew is {}: {} has {}, against a "
      "minimum of {}.",
      imbalance.topology_key.str(), imbalance.most - imbalance.least, imbalance.max_skew,
      imbalance.fullest.str(), imbalance.most, imbalance.least);
}

}  // namespace berth::kube
