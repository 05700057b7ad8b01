#include <algorithm>

#include "kube/rules/rule.h"
#include "kube/rules/scored_demands.h"

namespace berth::kube {
namespace {

// Prefers the node on which the pod leaves its resources most evenly used.
class NodeResourcesBalancedAllocation final : public Rule {
 public:
  explicit NodeResourcesBalancedAllocation(Value args) {
    expect_arguments(args, {"resources"});
    resources_ = decode_weighted(args["resources"], 1);
  }

  Traits traits(const Pod&) const override { return {}; }

  bool scores_from_ledger() const override { return true; }

  void add_scores(const Footprint& footprint, const NodeLedger& ledger, Rows rows, Score weight,
                  Score* scores) const override {
    const ScoredDemands demands(resources_, footprint, ledger, /*padded=*/false);
    // Pods that ask for nothing would otherwise all go to the best balanced node.
    if (std::ranges::all_of(demands.list, [](const Demand& each) { return each.amount == 0; })) {
      return;
    }
    demands.exact->add_balance(demands.list, rows, weight, scores);
  }

 private:
  std::vector<WeightedResource> resources_;
};

}  // namespace

extern const RuleInfo kNodeResourcesBalancedAllocation("NodeResourcesBalancedAllocation", "BALANCE",
                                                       kPreScore | kScore, 1, Depends::kOnObjects,
                                                       make_rule<NodeResourcesBalancedAllocation>);

}  // namespace berth::kube
