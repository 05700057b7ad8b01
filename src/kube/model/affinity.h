#pragma once

#include <optional>
#include <vector>

#include "kube/model/node.h"

// What a pod asks of its node's labels, and of its neighbours.

namespace berth::kube {

inline constexpr std::string_view kRequiredField = "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr std::string_view kPreferredField =
    "preferredDuringSchedulingIgnoredDuringExecution";

struct NodePreference {
  std::int32_t weight = 0;
  NodeTerm term;

  BERTH_VALUE(NodePreference, weight, term)
};

struct NodeAffinity {
  // spec.nodeSelector.
  Selector selector;
  std::optional<NodeSelector> required;
  std::vector<NodePreference> preferred;

  bool allows(const Node& node) const {
    return selector.matches(node.labels) && (!required || matches(*required, node));
  }

  BERTH_VALUE(NodeAffinity, selector, required, preferred)
};

// Which pods a term is about.
struct PodQuery {
  // If unset, it matches no pod.
  std::optional<Selector> labels;
  std::vector<Symbol> namespaces;
  // Further namespaces, by their labels.
  std::optional<Selector> namespace_selector;
  // Other queries that a pod must match as well.
  std::vector<Interned<PodQuery>> also;

  BERTH_VALUE(PodQuery, labels, namespaces, namespace_selector, also)
};

// matchLabelKeys and mismatchLabelKeys that are yet to be merged into a query.
struct LabelKeys {
  std::vector<Symbol> same;
  std::vector<Symbol> different;

  BERTH_VALUE(LabelKeys, same, different)
};

struct AffinityTerm {
  enum class Kind : std::uint8_t { kRequired, kForbidden, kPreferred };

  Kind kind = Kind::kRequired;
  // Of a preferred term. Negative for anti-affinity.
  std::int32_t weight = 0;
  Symbol topology_key;
  Interned<PodQuery> query;
  Interned<LabelKeys> label_keys;
  // It names namespaces or selects them, which some quotas count.
  bool crosses_namespaces = false;

  BERTH_VALUE(AffinityTerm, kind, weight, topology_key, query, label_keys, crosses_namespaces)
};
using PodAffinity = std::vector<AffinityTerm>;

struct SpreadConstraint {
  Symbol topology_key;
  std::int32_t max_skew = 1;
  std::int32_t min_domains = 1;
  bool honours_affinity = true;
  bool honours_taints = false;
  Interned<PodQuery> query;
  Interned<LabelKeys> label_keys;

  BERTH_VALUE(SpreadConstraint, topology_key, max_skew, min_domains, honours_affinity,
              honours_taints, query, label_keys)
};

// The constraints of one kind, DoNotSchedule or ScheduleAnyway.
struct SpreadConstraints {
  std::vector<SpreadConstraint> list;
  // A node takes part only if it has all of these labels.
  Interned<std::vector<Symbol>> keys;

  static SpreadConstraints of(std::vector<SpreadConstraint> list);

  BERTH_VALUE(SpreadConstraints, list, keys)
};

struct Spread {
  SpreadConstraints hard;
  SpreadConstraints soft;

  BERTH_VALUE(Spread, hard, soft)
};

// These turn label keys into requirements on the pod's own values, as the API server does.
Interned<PodAffinity> with_label_keys(const Interned<PodAffinity>& affinity, const Labels& labels);
Interned<Spread> with_label_keys(const Interned<Spread>& spread, const Labels& labels);

}  // namespace berth::kube
