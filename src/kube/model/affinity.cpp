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
    term.query = edited(term.query, [&](PodQuery& query) {
      for (const auto& [key, value] : labels) {
        if (std::ranges::count(keys->same, key) != 0) {
          query.labels->require({key, Operator::kIn, {value}});
        } else if (std::ranges::count(keys->different, key) != 0) {
          query.labels->require({key, Operator::kNotIn, {value}});
        }
      }
    });
  }
}

}  // namespace

void SpreadConstraints::add(SpreadConstraint constraint) {
  keys = edited(keys, [&](std::vector<Symbol>& all) { all.push_back(constraint.topology_key); });
  list.push_back(std::move(constraint));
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
