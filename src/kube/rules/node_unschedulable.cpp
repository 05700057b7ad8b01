#include "kube/rules/cure.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

bool uncordon(const Obstacle& obstacle, Cure& cure) {
  Node& node = cure.edit(obstacle.host, obstacle.node());
  node.unschedulable = false;
  node.taints = edited(node.taints, [](Taints& taints) {
    std::erase_if(taints, [](const Taint& taint) { return taint.key == kUnschedulableTaint.key; });
  });
  cure.add("uncordon " + node.name.str(), distance::kRoutine);
  return true;
}

constexpr Cause kCordoned({.text = "node(s) were unschedulable", .in_general = "cordons"},
                          Cause::Eviction::kIsUseless, kNodesChanged, uncordon);

// Keeps a pod off cordoned nodes, unless it tolerates the taint that a cordon stands for.
class NodeUnschedulable final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (view.nodes().any_cordoned() && !tolerates(*pod.spec->tolerations, kUnschedulableTaint)) {
      candidates.reject(view.nodes().cordoned(), {&kCordoned});
    }
  }
};

}  // namespace

extern const RuleInfo kNodeUnschedulable("NodeUnschedulable", "", kFilter, 1,
                                         Depends::kOnTolerations, make_rule<NodeUnschedulable>);

}  // namespace berth::kube
