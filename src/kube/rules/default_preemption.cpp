#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// Lets the engine evict pods of a lower priority for one that fits nowhere.
class DefaultPreemption final : public Rule {
 public:
  // These limit how many nodes are tried, and berth tries them all.
  explicit DefaultPreemption(Value args) {
    expect_arguments(args, {"minCandidateNodesPercentage", "minCandidateNodesAbsolute"});
  }

  Traits traits(const Pod&) const override { return {}; }

  bool preempts() const override { return true; }
};

}  // namespace

extern const RuleInfo kDefaultPreemption("DefaultPreemption", "", kPreEnqueue | kPostFilter, 1,
                                         Depends::kOnObjects, make_rule<DefaultPreemption>);

}  // namespace berth::kube
