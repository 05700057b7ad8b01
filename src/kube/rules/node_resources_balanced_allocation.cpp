#include <algorithm>

#include "kube/rules/rule.h"
#include "kube/rules/scored_demands.h"

namespace berth::kube {
namespace {

// A pod that leaves a node's balance as it is gets 75. A loop of one block's length is one that the
// compiler turns into vector code.
void add_block_of_changes(const Score* with, const Score* without, Score weight,
                          Score* __restrict scores) {
  constexpr Score kHalf = kMaxScore / 2;
  for (std::size_t i = 0; i < kBlock; ++i) {
    const Score change = (with[i] & ~kDoubtful) - (without[i] & ~kDoubtful);
    const Score doubt = (with[i] | without[i]) & kDoubtful;
    scores[i] = (scores[i] + weight * (kHalf + (kHalf + change) / 2)) | doubt;
  }
}

void add_change_of_balance(ScoredDemands demands, Rows rows, Score weight, Score* scores) {
  const std::size_t width = blocks_for(rows.count) * kBlock;
  absl::InlinedVector<Score, 2 * kBlock> balances(2 * width);
  Score* const with = balances.data();
  Score* const without = with + width;
  demands.exact->add_balance(demands.list, rows, 1, with);
  for (Demand& demand : demands.list) demand.amount = 0;
  demands.exact->add_balance(demands.list, rows, 1, without);
  for (std::size_t first = 0; first < width; first += kBlock) {
    add_block_of_changes(with + first, without + first, weight, scores + first);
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
