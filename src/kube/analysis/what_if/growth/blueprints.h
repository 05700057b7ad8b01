#pragma once

#include <map>
#include <optional>

#include "kube/analysis/what_if/growth/slice_copies.h"
#include "kube/model/unchecked.h"

namespace berth::kube::what_if {

// The kinds of node that a question may add.
struct NodeChoice {
  std::vector<NodeType> types;
  // Nodes that some type is a copy of, and that are not in the cluster.
  std::vector<Node> templates;

  // Moves the nodes that are only templates out of the inventory: those that a type copies, that
  // are among the `sketched` and that run no pod.
  void set_aside_templates(Inventory& inventory, std::span<const Symbol> sketched);
  // The node that the type is a copy of. Throws InputError if there is none.
  const Node& original_of(const NodeType& type, const Cluster& cluster) const;
};

// All that a node has when it joins, but for the pods of the DaemonSets in the input.
struct Blueprint {
  // A static pod, or that of a DaemonSet which the input lacks.
  struct Fixture {
    Pod pod;
    std::vector<ResourceClaim> claims;
  };

  Node node;
  // The labels that tell one machine from all others. A new node has its own name in them.
  std::vector<Symbol> own_labels;
  std::optional<CsiNode> drivers;
  // They are those of a node of another type.
  bool are_drivers_supposed = false;
  SliceCopier slices;
  std::vector<Fixture> fixtures;
  // The DaemonSets that run on every worker and do not select this node, but are among the
  // fixtures.
  std::vector<std::string> supposed_daemons;

  Symbol zone() const;
};

// Draws blueprints from what the cluster's nodes show.
class Blueprints {
 public:
  explicit Blueprints(const Cluster& cluster);

  // As the node was when it joined: without cordons, images or the taints of a passing state.
  Blueprint copy_of(const Node& original) const;
  Blueprint copy_of(const Node& original, const NodeType& changes) const;
  // Call complete() once it has its zone and its pool's labels. It takes the labels and taints of
  // `predecessor` too, but for those that tell of that node's hardware.
  Blueprint of_type(const NodeType& type, const Node* predecessor = nullptr) const;
  void complete(Blueprint& blueprint) const;
  void move_to(Blueprint& blueprint, const Symbol& zone) const;

  // Whether the DaemonSet of that reference runs on every worker.
  bool runs_everywhere(const std::string& daemon) const {
    return daemons_everywhere_.contains(daemon);
  }

  bool knows_zone(const Symbol& zone) const { return zones_.empty() || zones_.contains(zone); }
  // The zones that have nodes, in the region if the labels name one. Their own zone comes first.
  std::vector<Symbol> zones_near(const Labels& labels) const;

 private:
  void find_daemons();
  void find_labels_of_machines();

  const Cluster& cluster_;
  SliceIndex slices_;
  // For each zone, the labels of its nodes that tell where they are.
  std::map<Symbol, Labels> zones_;
  // The architecture, if all nodes have the same.
  Symbol architecture_;
  std::map<Symbol, CsiNode> drivers_by_type_;
  std::optional<CsiNode> usual_drivers_;
  // One pod of each DaemonSet that the input lacks, and the static pods that most workers have.
  std::vector<Pod> common_fixtures_;
  // One pod of each of the others that run on every worker.
  std::map<std::string, Pod> daemons_everywhere_;
  // For each key by which a volume may be tied to one machine, how many nodes have each value.
  std::map<Symbol, std::map<Symbol, std::int64_t>> machine_labels_;
};

// Set if the nodes, which follow the blueprint, have pods whose volumes its drivers may not take.
std::optional<Unchecked> doubt_about_drivers(const Cluster& cluster, const Blueprint& blueprint,
                                             const Symbol& type, std::span<const HostId> hosts);

inline const Symbol kArchitectureLabel{"kubernetes.io/arch"};

}  // namespace berth::kube::what_if
