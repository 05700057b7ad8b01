#include <algorithm>

#include "kube/rules/rules.h"
#include "kube/rules/scored_demands.h"

namespace berth::kube {
namespace {

// A node must have room for each resource that the pod asks for, and is scored by how full it gets.
class NodeResourcesFit final : public Rule {
 public:
  explicit NodeResourcesFit(FitSettings settings) : settings_(std::move(settings)) {}

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    const auto need = [&](const ResourceName& resource, Amount amount) {
      candidates.narrow({Cause::kInsufficient, resource, amount},
                        [&](HostSet& hosts) { view.keep_fitting(resource, amount, hosts); });
    };
    need(kPods, 1);
    for (const auto& [resource, amount] : pod.footprint().requests) {
      if (settings_.checks(resource)) need(resource, amount);
    }
  }

  bool scores_from_ledger() const override { return true; }

  void add_scores(const Footprint& footprint, const NodeLedger& ledger, Rows rows, Score weight,
                  Score* scores) const override {
    const ScoredDemands demands(settings_.scored, footprint, ledger, /*padded=*/true);
    switch (settings_.strategy) {
      case FitSettings::Strategy::kLeastAllocated:
        return demands.exact->add_free_share(demands.list, rows, weight, scores);
      case FitSettings::Strategy::kMostAllocated:
        return demands.exact->add_used_share(demands.list, rows, weight, scores);
      case FitSettings::Strategy::kRequestedToCapacityRatio:
        return add_curve(demands.list, settings_.curve, rows, weight, scores);
    }
  }

 private:
  FitSettings settings_;
};

}  // namespace

// Only extended resources can be ignored.
bool FitSettings::checks(const ResourceName& resource) const {
  if (resource.is_built_in()) return resource != kPods;
  if ((ignored.empty() && ignored_groups.empty()) || !is_extended(resource)) return true;
  const std::string& name = resource.str();
  return std::ranges::count(ignored, name) == 0 &&
         std::ranges::count(ignored_groups, name.substr(0, name.find('/'))) == 0;
}

std::unique_ptr<Rule> node_resources_fit(FitSettings settings) {
  return std::make_unique<NodeResourcesFit>(std::move(settings));
}

}  // namespace berth::kube
