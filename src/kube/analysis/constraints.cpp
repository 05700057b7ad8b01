#include "kube/analysis/constraints.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

std::string describe_terms(const NodeSelector& selector) {
  std::vector<std::string> terms;
  terms.reserve(selector.size());
  for (const NodeTerm& term : selector) {
    terms.push_back(term.str().empty() ? "an empty term" : term.str());
  }
  return join(terms, " or ");
}

std::string describe_reach(const Volume& volume) {
  const auto describe = [](const std::optional<NodeSelector>& affinity) {
    return affinity ? describe_terms(*affinity) : "anywhere";
  };
  if (volume.in_tree_plugin.empty() || volume.migrated_affinity == volume.node_affinity) {
    return describe(volume.node_affinity);
  }
  return fmt::format("{}; on a node that has migrated it to {}, {}", describe(volume.node_affinity),
                     volume.driver.str(), describe(volume.migrated_affinity));
}

std::string describe_volume(const Reason& reason, const Pod& pod, const Catalog& catalog) {
  const Claim& claim = *catalog.find<Claim>(pod.claim_of((*pod.spec->mounts)[reason.which]));
  const Volume& volume = *catalog.find<Volume>(claim.volume);
  Selector place = Selector::from_labels(volume.labels);
  std::erase_if(place.requirements, [](const Requirement& label) {
    return !label.key.str().ends_with("/zone") && !label.key.str().ends_with("/region");
  });
  return fmt::format("volume {} of claim {} ({})", volume.name.str(), claim.name.name.str(),
                     reason.cause == Cause::kVolumeZone ? place.str() : describe_reach(volume));
}

// The pod's side of it. Empty where the reason's own text says all there is.
std::string describe_constraint(const Reason& reason, const Pod& pod, const Catalog& catalog) {
  const PodSpec& spec = *pod.spec;
  switch (reason.cause) {
    case Cause::kOtherNodeNamed: return "nodeName " + pod.node.str();
    case Cause::kNotListedByName:
    case Cause::kNodeAffinity: return describe(*spec.node_affinity);
    case Cause::kHostPort: return "host port " + (*spec.host_ports)[reason.which].str();
    case Cause::kDiskInUse:
    case Cause::kClaimInUse: return (*spec.mounts)[reason.which].name.str();
    case Cause::kVolumeElsewhere:
    case Cause::kVolumeZone: return describe_volume(reason, pod, catalog);
    case Cause::kPodAffinity:
    case Cause::kPodAntiAffinity: return describe((*spec.pod_affinity)[reason.which]);
    case Cause::kSpreadLabelMissing:
    case Cause::kSpreadSkew:
      if (spec.spread.empty()) return "the profile's default spreading";
      return fmt::format("spreading over {} with maxSkew {}",
                         spec.spread->hard.list[reason.which].topology_key.str(),
                         spec.spread->hard.list[reason.which].max_skew);
    default: return "";
  }
}

// A constraint that no eviction satisfies, and the nodes that it rules out.
struct Barrier {
  std::string text;
  HostSet hosts;
};

std::vector<Barrier> barriers(const Verdicts& verdicts, const Pod& pod, const View& view) {
  const Cluster& cluster = view.cluster();
  std::vector<Barrier> found;
  for (const auto& [reason, hosts] : verdicts.rejections) {
    if (reason.cause == Cause::kInsufficient && reason.resource != kPods) {
      HostSet large_enough = cluster.nodes();
      cluster.ledger().keep_large_enough(reason.resource, reason.amount, large_enough);
      std::string text = fmt::format("its request of {} {}", reason.resource.str(),
                                     describe_amount(reason.resource, reason.amount));
      if (large_enough.empty()) {
        const Amount largest = cluster.ledger().largest_capacity(reason.resource);
        text += fmt::format(" (above every node's allocatable: the largest is {})",
                            describe_amount(reason.resource, largest));
      }
      found.push_back({text, cluster.nodes() - large_enough});
    } else if (!reason.eviction_may_help() && reason.cause != Cause::kNotListedByName) {
      const std::string own = describe_constraint(reason, pod, view.catalog());
      found.push_back({reason.cause == Cause::kCordoned ? "cordons"
                       : reason.cause == Cause::kTaint  ? "taints that it does not tolerate"
                       : own.empty()                    ? fmt::format("\"{}\"", reason.text())
                                                        : "its " + own,
                       hosts});
    }
  }
  return found;
}

}  // namespace

std::vector<Imbalance> find_imbalances(const Pod& pod, SpreadConstraints Spread::* kind,
                                       View& view) {
  const SpreadConstraints& constraints = (*pod.spec->spread).*kind;
  std::vector<Imbalance> found;
  for (std::size_t which = 0; which < constraints.list.size(); ++which) {
    const SpreadConstraint& constraint = constraints.list[which];
    const Skew skew = skew_of(pod, view, constraints, which, constraint.query);
    std::pair<std::int32_t, Symbol> fullest;
    for (const auto& [group, count] : skew.counts.counts()) {
      if (count >= fullest.first) fullest = std::max(fullest, {count, skew.domains.key_of(group)});
    }
    if (fullest.first - skew.least <= constraint.max_skew) continue;
    found.push_back({constraint.topology_key, kind == &Spread::hard, constraint.max_skew,
                     fullest.second, fullest.first, skew.least});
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

Taints untolerated(const Pod& pod, const Node& node) {
  Taints taints = *node.taints;
  std::erase_if(taints,
                [&](const Taint& taint) { return may_schedule(*pod.spec->tolerations, {taint}); });
  return taints;
}

std::string describe(const NodeAffinity& affinity) {
  std::vector<std::string> parts;
  if (!affinity.selector.empty()) parts.push_back("nodeSelector " + affinity.selector.str());
  if (affinity.required) parts.push_back("node affinity " + describe_terms(*affinity.required));
  return join(parts, " with ");
}

std::string describe(const AffinityTerm& term) {
  const std::optional<Selector>& labels = term.query->labels;
  return fmt::format("{} to {} per {}",
                     term.kind == AffinityTerm::Kind::kForbidden ? "anti-affinity" : "affinity",
                     !labels           ? "no pod"
                     : labels->empty() ? "any pod"
                                       : labels->str(),
                     term.topology_key.str());
}

std::string describe_obstacle(const Reason& reason, const Pod& pod, HostId host, const View& view) {
  std::string detail = describe_constraint(reason, pod, view.catalog());
  if (reason.cause == Cause::kTaint) {
    for (const Taint& taint : untolerated(pod, view.cluster().node(host))) {
      detail += (detail.empty() ? "" : ", ") + taint.str();
    }
  }
  return detail.empty() ? reason.text() : fmt::format("{}: {}", reason.text(), detail);
}

std::optional<std::string> find_collision(const Verdicts& verdicts, const Pod& pod,
                                          const View& view) {
  if (verdicts.refusal) {
    return fmt::format("No node can take it as things are: {}.", verdicts.refusal->text);
  }
  const HostSet& nodes = view.cluster().nodes();
  const std::vector<Barrier> all = barriers(verdicts, pod, view);
  // For each barrier, the nodes that those after it leave open.
  std::vector<HostSet> open_after(all.size());
  HostSet open = nodes;
  for (std::size_t i = all.size(); i-- > 0;) {
    open_after[i] = open;
    open -= all[i].hosts;
  }
  if (all.empty() || !open.empty()) return std::nullopt;
  // Cordons and taints come first, so they are the first to be left out if the rest will do.
  std::vector<std::string> texts;
  open = nodes;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!open.intersects(open_after[i])) continue;
    texts.push_back(all[i].text);
    open -= all[i].hosts;
  }
  return fmt::format("No node can ever fit it, however empty: every one is ruled out by {}.",
                     join(texts, " or by "));
}

}  // namespace berth::kube
