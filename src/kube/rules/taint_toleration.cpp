#include <algorithm>

#include "base/text.h"
#include "kube/rules/cure.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

Taints untolerated(const Pod& pod, const Node& node) {
  Taints taints = *node.taints;
  std::erase_if(taints,
                [&](const Taint& taint) { return may_schedule(*pod.spec->tolerations, {taint}); });
  return taints;
}

std::string list_taints(const Obstacle& obstacle) {
  std::vector<std::string> texts;
  for (const Taint& taint : untolerated(obstacle.pod, obstacle.node())) {
    texts.push_back(taint.str());
  }
  return join(texts, ", ");
}

bool tolerate(const Obstacle& obstacle, Cure& cure) {
  for (const Taint& taint : untolerated(cure.pod, cure.node ? *cure.node : obstacle.node())) {
    // Tolerating a node's trouble would get the pod a node, but not a working one.
    const bool is_trouble = taint.key.str().starts_with("node.kubernetes.io/");
    cure.add("add a toleration for " + taint.str(),
             is_trouble ? distance::kUnwise : distance::kModest);
    cure.edit(&PodSpec::tolerations, [&](Tolerations& tolerations) {
      tolerations.push_back({taint.key, taint.value, taint.effect});
    });
  }
  return true;
}

constexpr Cause kTaint({"node(s) had untolerated taint(s)", list_taints,
                        "taints that it does not tolerate"},
                       Cause::Eviction::kIsUseless, kNodesChanged, tolerate);

// Keeps a pod off nodes with a taint that it does not tolerate, and steers it away from those that
// merely prefer it gone. Nodes with equal taints form a group, so the cost follows the groups.
class TaintToleration final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    candidates.narrow({&kTaint}, [&](HostSet& hosts) {
      view.nodes().keep_tolerated(*pod.spec->tolerations, hosts);
    });
  }

  bool score(const Pod& pod, View& view, const HostSet&, Tally& tally) const override {
    const Grouping<Interned<Taints>>& groups = view.nodes().taints();
    tally.add(groups, [&](GroupId group) {
      return static_cast<double>(
          std::ranges::count_if(*groups.key_of(group), [&](const Taint& taint) {
            return taint.effect == Effect::kPreferNoSchedule &&
                   !tolerates(*pod.spec->tolerations, taint);
          }));
    });
    return true;
  }

  Score normalise(const Pod&, double points, PointRange range) const override {
    return kMaxScore - share_of_most(points, range);
  }
};

}  // namespace

extern const RuleInfo kTaintToleration("TaintToleration", "TAINTS", kFilter | kPreScore | kScore, 3,
                                       Depends::kOnTolerations, make_rule<TaintToleration>);

}  // namespace berth::kube
