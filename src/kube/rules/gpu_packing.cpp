#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// berth's own: favours the node on which the pod leaves the least GPU stranded for the pods that
// are likely to follow. It also steers pods without GPUs away from the cpu and memory that GPUs
// need.
class GpuPacking final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }

  bool score(const Pod& pod, View& view, const HostSet& feasible, Tally& tally) const override {
    GpuIndex& gpus = view.gpus();
    gpus.cost_of(gpus.ask_of(pod), feasible, tally.column());
    return true;
  }

  // Only the very best get full marks, as the gain lies in differences that rounding would lose.
  Score normalise(const Pod&, double cost, PointRange range) const override {
    if (cost == range.least) return kMaxScore;
    return static_cast<Score>((kMaxScore - 1) * (range.most - cost) / (range.most - range.least));
  }
};

}  // namespace

extern const RuleInfo kGpuPacking("GpuPacking", "GPU", kPreScore | kScore, std::nullopt,
                                  Depends::kOnObjects, make_rule<GpuPacking>);

}  // namespace berth::kube
