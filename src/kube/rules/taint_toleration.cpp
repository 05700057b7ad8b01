#include <algorithm>

#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

// Keeps a pod off nodes with a taint that it does not tolerate, and steers it away from those that
// merely prefer it gone. Nodes with equal taints form a group, so the cost follows the groups.
class TaintToleration final : public Rule {
 public:
  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    candidates.narrow({Cause::kTaint}, [&](HostSet& hosts) {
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

std::unique_ptr<Rule> taint_toleration() { return std::make_unique<TaintToleration>(); }

}  // namespace berth::kube
