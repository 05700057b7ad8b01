#include <algorithm>

#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// Steers the pods of a ReplicationController or ReplicaSet away from the nodes whose
// preferAvoidPods annotation names it. kube-scheduler no longer has it.
class NodePreferAvoidPods final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }

  bool reads_annotation(std::string_view key) const override { return key == kAvoidPodsAnnotation; }

  bool score(const Pod& pod, View& view, const HostSet&, Tally& tally) const override {
    const Controller& own = *pod.controller;
    if (own.kind != "ReplicationController" && own.kind != "ReplicaSet") return true;
    // It goes by uid. A manifest has none yet, so there the name must do.
    const auto is_own = [&](const Controller& avoided) {
      return avoided.kind == own.kind &&
             (own.uid.empty() ? avoided.name == own.name : avoided.uid == own.uid);
    };
    HostSet& avoiding = view.sets().empty();
    for (const HostId host : view.nodes().avoiding()) {
      avoiding.set(host, std::ranges::any_of(*view.cluster().node(host).avoided, is_own));
    }
    tally.add(avoiding, 1);
    return true;
  }

  Score normalise(const Pod&, double avoided, PointRange) const override {
    return avoided == 0 ? kMaxScore : 0;
  }
};

}  // namespace

extern const RuleInfo kNodePreferAvoidPods("NodePreferAvoidPods", "AVOID", kScore, std::nullopt,
                                           Depends::kOnObjects, make_rule<NodePreferAvoidPods>);

}  // namespace berth::kube
