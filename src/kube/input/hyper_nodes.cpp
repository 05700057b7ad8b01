#include "kube/input/hyper_nodes.h"

#include <fmt/core.h>

#include <map>

#include "base/error.h"
#include "cel/pattern.h"

namespace berth::kube {
namespace {

// The lowest HyperNode above each node and each other HyperNode, by name.
class HyperTree {
 public:
  explicit HyperTree(const Inventory& inventory) {
    for (const auto& [name, hyper] : inventory.catalog.all<HyperNode>()) {
      for (const HyperNode::Member& member : hyper.members) {
        if (!member.name.empty()) {
          adopt(member.is_node ? above_nodes_ : above_others_, member.name, hyper);
        } else if (member.is_node) {
          adopt_matching(inventory.nodes, member, hyper);
        }
      }
    }
  }

  // These give null at the top.
  const HyperNode* above(const Node& node) const { return find(above_nodes_, node.name); }
  const HyperNode* above(const HyperNode& hyper) const {
    const HyperNode* parent = find(above_others_, hyper.name.name);
    return parent != nullptr && parent->tier > hyper.tier ? parent : nullptr;
  }

 private:
  using Parents = std::map<Symbol, const HyperNode*>;

  static const HyperNode* find(const Parents& parents, const Symbol& name) {
    const auto found = parents.find(name);
    return found != parents.end() ? found->second : nullptr;
  }
  static void adopt(Parents& parents, const Symbol& name, const HyperNode& hyper) {
    const HyperNode*& parent = parents[name];
    if (parent == nullptr || hyper.tier < parent->tier) parent = &hyper;
  }

  void adopt_matching(std::span<const Node> nodes, const HyperNode::Member& member,
                      const HyperNode& hyper) {
    const cel::Pattern pattern(member.pattern.str());
    if (!pattern.fault().empty()) {
      throw InputError(
          fmt::format("HyperNode {}: regexMatch.pattern: {}", hyper.name.str(), pattern.fault()));
    }
    for (const Node& node : nodes) {
      const bool is_selected =
          member.labels ? member.labels->matches(node.labels)
                        : !member.pattern.empty() && pattern.search(node.name.str(), 0).has_value();
      if (is_selected) adopt(above_nodes_, node.name, hyper);
    }
  }

  Parents above_nodes_;
  Parents above_others_;
};

}  // namespace

void label_by_hyper_nodes(Inventory& inventory) {
  if (inventory.catalog.all<HyperNode>().empty()) return;
  std::map<std::int64_t, TopologyLevels::Level> tiers;
  for (const auto& [name, hyper] : inventory.catalog.all<HyperNode>()) {
    TopologyLevels::Level& level = tiers[hyper.tier];
    level = {Symbol(fmt::format("topology.volcano.sh/tier-{}", hyper.tier)),
             hyper.tier_name.empty() ? level.alias : hyper.tier_name, hyper.tier};
  }
  const HyperTree tree(inventory);
  for (Node& node : inventory.nodes) {
    const HyperNode* next = tree.above(node);
    const HyperNode* reached = nullptr;
    // Where the tree skips a tier or ends, the HyperNode below stands for that tier too.
    for (const auto& [tier, level] : tiers) {
      if (next != nullptr && next->tier == tier) {
        reached = next;
        next = tree.above(*reached);
      }
      if (reached != nullptr) node.labels.set(level.label, reached->name.name);
    }
  }
  TopologyLevels topology{{{}, Symbol(kHyperNodeLevels)}, GroupDialect::kVolcano};
  for (const auto& [tier, level] : tiers) topology.levels.insert(topology.levels.begin(), level);
  inventory.catalog.put(std::move(topology));
}

}  // namespace berth::kube
