#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

std::string named_node(const Obstacle& obstacle) { return "nodeName " + obstacle.pod.node.str(); }

constexpr Cause kOtherNodeNamed({"node(s) didn't match the requested node name", named_node},
                                Cause::Eviction::kIsUseless, kNodesChanged, no_cure);

// Keeps a pod that names its node off the others.
class NodeName final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (pod.node.empty()) return;
    HostSet& named = view.sets().empty();
    if (const std::optional<HostId> host = view.cluster().find_node(pod.node)) named.insert(*host);
    candidates.keep(named, {&kOtherNodeNamed});
  }
};

}  // namespace

extern const RuleInfo kNodeName("NodeName", "", kFilter, 1, Depends::kOnObjects,
                                make_rule<NodeName>);

}  // namespace berth::kube
