#include <algorithm>

#include "kube/rules/rules.h"
#include "kube/rules/scored_demands.h"

namespace berth::kube {
namespace {

// Prefers the node on which the pod leaves its resources most evenly used.
class NodeResourcesBalancedAllocation final : public Rule {
 public:
  explicit NodeResourcesBalancedAllocation(std::vector<WeightedResource> resources)
      : resources_(std::move(resources)) {}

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

std::unique_ptr<Rule> node_resources_balanced_allocation(std::vector<WeightedResource> resources) {
  return std::make_unique<NodeResourcesBalancedAllocation>(std::move(resources));
}

}  // namespace berth::kube
