#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <memory>
#include <tuple>

#include "kube/cluster/cluster.h"
#include "kube/cluster/topology.h"
#include "ledger/set_pool.h"

namespace berth::kube {

// The nodes that take part in a spread constraint.
class Scope {
 public:
  // Nodes must have every one of the keys, satisfy the affinity and, if tolerations are given,
  // have no other taints.
  Scope(Interned<std::vector<Symbol>> keys, Interned<NodeAffinity> affinity,
        std::optional<Interned<Tolerations>> tolerations)
      : keys_(std::move(keys)),
        affinity_(std::move(affinity)),
        tolerations_(std::move(tolerations)) {}

  const HostSet& hosts() const { return hosts_; }
  std::size_t size() const { return size_; }
  // How many domains have a node that takes part.
  std::size_t domains(const Topology& topology) const;

 private:
  friend class NodeIndex;

  bool includes(const Node& node) const;

  Interned<std::vector<Symbol>> keys_;
  Interned<NodeAffinity> affinity_;
  std::optional<Interned<Tolerations>> tolerations_;
  HostSet hosts_;
  std::size_t size_ = 0;
  mutable std::vector<std::pair<const Topology*, std::size_t>> domains_;
};

// The nodes' labels, taints and images as sets of hosts. Each part is built when first asked for.
class NodeIndex {
 public:
  struct ImageHolders {
    std::int64_t bytes = 0;
    std::vector<HostId> list;
    HostSet hosts;
  };

  // What some tolerations make of the nodes' taints.
  struct Tolerance {
    HostSet barred;
    // By how many of their PreferNoSchedule taints are not tolerated, if any.
    std::map<std::int32_t, HostSet> disliked;
  };

  NodeIndex(const Cluster& cluster, SetPool& sets);

  // Follows a change to one node. Returns false if that has made counts per domain wrong, although
  // the node's own pods were taken out of them beforehand.
  bool refresh(HostId host);
  // Whether it holds too much that may be of no more use.
  bool is_overgrown() const;
  // How many keys it has been asked for that no node has.
  std::size_t absent_keys() const { return absent_keys_.size(); }

  const Topology& topology(const Symbol& key);
  // Every host as a group of its own.
  const HostGroups& each_host();
  // Untainted nodes are in no group. A node that is away stays in its own.
  const Grouping<Interned<Taints>>& taints() const { return taints_; }
  const Tolerance& tolerance(const Interned<Tolerations>& tolerations);
  const HostSet& cordoned() const { return cordoned_; }
  bool any_cordoned() const { return cordoned_count_ != 0; }
  bool any_images() const { return !images_.empty(); }
  // The nodes that ask to be spared some controller's pods.
  const HostSet& avoiding() const { return avoiding_; }
  // Null if no node has the image.
  const ImageHolders* holders_of(const Symbol& image);
  const Scope& scope(const Interned<std::vector<Symbol>>& keys,
                     const Interned<NodeAffinity>& affinity,
                     const Interned<Tolerations>* tolerations);

  // These take out the hosts that do not match.
  void keep_matching(const Selector& selector, HostSet& hosts);
  void keep_matching(const NodeTerm& term, HostSet& hosts);
  void keep_matching(const NodeSelector& selector, HostSet& hosts);
  void keep_matching(const NodeAffinity& affinity, HostSet& hosts);
  void keep_tolerated(const Interned<Tolerations>& tolerations, HostSet& hosts) {
    if (taints_.size() != 0) hosts -= tolerance(tolerations).barred;
  }

 private:
  void keep_matching(const Requirement& requirement, HostSet& hosts);
  void file_taints(HostId host);
  void file_images(HostId host);

  const Cluster& cluster_;
  SetPool& sets_;
  // For each label key that a node has had. Null until it is asked for.
  absl::flat_hash_map<Symbol, std::unique_ptr<Topology>> topologies_;
  std::vector<std::pair<Symbol, Topology*>> built_topologies_;
  // A pod may name thousands of keys that no node has. They all share the one without domains.
  absl::flat_hash_set<Symbol> absent_keys_;
  Topology no_domains_;
  std::unique_ptr<HostGroups> each_host_;
  Grouping<Interned<Taints>> taints_;
  absl::node_hash_map<Interned<Tolerations>, Tolerance> tolerances_;
  // How many groups and keys changes to nodes have added. They are never removed.
  std::size_t added_groups_ = 0;
  HostSet present_;
  HostSet cordoned_;
  std::size_t cordoned_count_ = 0;
  HostSet avoiding_;
  absl::flat_hash_map<Symbol, ImageHolders> images_;
  std::vector<Interned<std::vector<Image>>> filed_images_;
  absl::flat_hash_map<std::tuple<const void*, const void*, const void*>, std::unique_ptr<Scope>>
      scopes_;
};

}  // namespace berth::kube
