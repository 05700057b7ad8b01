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

  // Its labels may hold its name.
  Node node;
  std::optional<CsiNode> drivers;
  // They are those of a node of another type.
  bool are_drivers_supposed = false;
  SliceCopier slices;
  std::vector<Fixture> fixtures;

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
  void complete(Blueprint& blueprint);
  void move_to(Blueprint& blueprint, const Symbol& zone) const;

  // The zones that have nodes, in the region if the labels name one. Their own zone comes first.
  std::vector<Symbol> zones_near(const Labels& labels) const;

 private:
  void find_common_fixtures();

  const Cluster& cluster_;
  SliceIndex slices_;
  // For each zone, the labels of its nodes that tell where they are.
  std::map<Symbol, Labels> zones_;
  // The architecture, if all nodes have the same.
  Symbol architecture_;
  std::map<Symbol, CsiNode> drivers_by_type_;
  std::optional<CsiNode> usual_drivers_;
  std::optional<std::vector<Pod>> common_fixtures_;
};

// Set if the nodes, which follow the blueprint, have pods whose volumes its drivers may not take.
std::optional<Unchecked> doubt_about_drivers(const Cluster& cluster, const Blueprint& blueprint,
                                             const Symbol& type, std::span<const HostId> hosts);

inline const Symbol kArchitectureLabel{"kubernetes.io/arch"};

}  // namespace berth::kube::what_if
