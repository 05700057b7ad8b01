#pragma once

#include "kube/analysis/what_if/growth/blueprints.h"
#include "kube/analysis/what_if/growth/mix.h"
#include "kube/model/unchecked.h"

namespace berth::kube::what_if {

// One way to get a node: a type, in a zone, from a NodePool.
struct Offer {
  // Its position among the types.
  std::size_t type = 0;
  // Empty without Karpenter.
  Symbol pool;
  // Of the labels for which the pool allows several values, those that it has been given.
  Labels chosen;
  // Nodes take these in turn. There are several only if the offer stands for several zones.
  std::vector<Blueprint> blueprints;
  // The keys that its pool asks about, and that the type does not state.
  std::vector<Symbol> unknown_labels;
};

// The offers of one type, a pool's together and in the order of their zones. Empty if no NodePool
// allows it. Where a pool allows several values of a label that pods have `asked` about, each makes
// an offer.
std::vector<Offer> offers_of(const Cluster& cluster, const Blueprints& blueprints,
                             const NodeChoice& choice, std::size_t type,
                             const std::set<Symbol>& asked);

// One offer for each type and pool. The copies of a node stay in its zone if they may, and other
// nodes take the zones in turn.
std::vector<Offer> merge_zones(std::vector<Offer> offers, std::span<const NodeType> types);

// Of each type's `max`, and of what the NodePools' limits leave.
std::vector<Inequality> limits_of(const Cluster& cluster, std::span<const Offer> offers,
                                  std::span<const NodeType> types);

// What the nodes of each NodePool come to, as nodes are added and deleted.
class PoolLimits {
 public:
  explicit PoolLimits(const Cluster& cluster);

  void count(const Node& node, int sign);
  // The limit that this further node would pass, in words. Empty if there is none.
  std::string passed_by(const Node& node) const;
  double used(const Symbol& pool, const ResourceName& resource) const;

 private:
  const NodePool* pool_of(const Node& node) const;

  const Catalog& catalog_;
  std::map<std::pair<Symbol, ResourceName>, double> used_;
};

// What had to be supposed of the NodePools for an answer that takes the offer.
std::vector<Unchecked> doubts_about(const Cluster& cluster, const Offer& offer,
                                    const NodeType& type);

}  // namespace berth::kube::what_if
