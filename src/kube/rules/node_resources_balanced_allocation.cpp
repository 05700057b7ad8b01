#include <algorithm>

#include "kube/rules/rule.h"
#include "kube/rules/scored_demands.h"

namespace berth::kube {
namespace {

void add_change_of_balance(ScoredDemands demands, Rows rows, Score weight, Score* scores) {
  const std::size_t width = blocks_for(rows.count) * kBlock;
  absl::InlinedVector<Score, 2 * kBlock> balances(2 * width);
  Score* const with = balances.data();
  Score* const without = with + width;
  demands.exact->add_balance(demands.list, rows, 1, with);
  for (Demand& demand : demands.list) demand.amount = 0;
  demands.exact->add_balance(demands.list, rows, 1, without);
  for (std::size_t i = 0; i < rows.count; ++i) {
    scores[i] += weight * change_of_balance(with[i], without[i]);
  }
}

// Prefers the node on which the pod leaves its resources most evenly used.
class NodeResourcesBalancedAllocation final : public Rule {
 public:
  NodeResourcesBalancedAllocation(Value args, const Features& features)
      : scores_empty_requests_(features.balances_empty_requests),
        scores_change_(features.scores_change_of_balance) {
    expect_arguments(args, {"resources"});
    resources_ = decode_weighted(args["resources"], 1);
  }

  Traits traits(const Pod&) const override { return {}; }

  bool scores_from_ledger() const override { return true; }

  void add_scores(const Footprint& footprint, const NodeLedger& ledger, Rows rows, Score weight,
                  Score* scores) const override {
    const ScoredDemands demands(resources_, footprint, ledger, /*padded=*/false);
    // Pods that ask for nothing would otherwise all go to the best balanced node.
    if (!scores_empty_requests_ &&
        std::ranges::all_of(demands.list, [](const Demand& each) { return each.amount == 0; })) {
      return;
    }
    if (scores_change_) return add_change_of_balance(demands, rows, weight, scores);
    demands.exact->add_balance(demands.list, rows, weight, scores);
  }

  bool add_to_blend(const Footprint& footprint, Score weight, Blend& blend) const override {
    const bool is_empty = footprint.requests[kCpu] == 0 && footprint.requests[kMemory] == 0;
    blend.balance_weight = is_empty && !scores_empty_requests_ ? 0 : weight;
    blend.balances_change = scores_change_;
    return compute_weights(resources_, footprint) == std::array{1, 1};
  }

 private:
  bool scores_empty_requests_;
  bool scores_change_;
  std::vector<WeightedResource> resources_;
};

}  // namespace

extern const RuleInfo kNodeResourcesBalancedAllocation("NodeResourcesBalancedAllocation", "BALANCE",
                                                       kPreScore | kScore, 1, Depends::kOnObjects,
                                                       make_rule<NodeResourcesBalancedAllocation>);

}  // namespace berth::kube
