#include "kube/model/affinity.h"

#include <algorithm>

#include "base/intern.h"

namespace berth::kube {
namespace {

template <typename Term>
bool has_label_keys(const std::vector<Term>& terms) {
  return std::ranges::any_of(terms, [](const Term& term) { return !term.label_keys.empty(); });
}

template <typename Term>
void merge_label_keys(std::vector<Term>& terms, const Labels& labels) {
  for (Term& term : terms) {
    const Interned<LabelKeys> keys = std::exchange(term.label_keys, {});
    if (keys.empty() || !term.query->labels) continue;
    std::vector<Requirement> more;
    const auto add = [&](const Symbol& key, Operator op) {
      if (const Symbol* value = labels.find(key)) more.push_back({key, op, {*value}});
    };
    for (const Symbol& key : keys->same) add(key, Operator::kIn);
    for (const Symbol& key : keys->different) add(key, Operator::kNotIn);
    term.query = edited(term.query, [&](PodQuery& query) { query.labels->require_all(more); });
  }
}

}  // namespace

SpreadConstraints SpreadConstraints::of(std::vector<SpreadConstraint> list) {
  std::vector<Symbol> keys;
  keys.reserve(list.size());
  for (const SpreadConstraint& constraint : list) keys.push_back(constraint.topology_key);
  return {std::move(list), intern(std::move(keys))};
}

Interned<PodAffinity> with_label_keys(const Interned<PodAffinity>& affinity, const Labels& labels) {
  if (!has_label_keys(*affinity)) return affinity;
  return edited(affinity, [&](PodAffinity& terms) { merge_label_keys(terms, labels); });
}

Interned<Spread> with_label_keys(const Interned<Spread>& spread, const Labels& labels) {
  if (!has_label_keys(spread->hard.list) && !has_label_keys(spread->soft.list)) return spread;
  return edited(spread, [&](Spread& merged) {
    merge_label_keys(merged.hard.list, labels);
    merge_label_keys(merged.soft.list, labels);
  });
}

}  // namespace berth::kube
