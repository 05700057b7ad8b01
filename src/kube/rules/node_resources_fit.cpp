#include <algorithm>

#include "kube/model/decode.h"
#include "kube/rules/request_cut.h"
#include "kube/rules/scored_demands.h"

namespace berth::kube {
namespace {

bool shrink(const Obstacle& obstacle, Cure& cure) {
  const auto& [reason, pod, host, view] = obstacle;
  const Cluster& cluster = view.cluster();
  const ResourceName& resource = reason.resource;
  Sum free = cluster.ledger().free(resource, host);
  for (const PodId id : cluster.nominees_on(host)) {
    const Pod& rival = cluster.pod(id);
    if (rival.priority >= cure.pod.priority && rival.name != cure.pod.name) {
      free -= rival.footprint().requests[resource];
    }
  }
  return cut_request(cure, resource, saturated(free), view.catalog());
}

constexpr Cause kTooManyPods({"Too many pods"}, Cause::Eviction::kMayHelp, kRoomFreed, no_cure);
constexpr Cause kInsufficient({"Insufficient {}"}, Cause::Eviction::kMayHelp, kRoomFreed, shrink);

// A node must have room for each resource that the pod asks for, and is scored by how full it gets.
class NodeResourcesFit final : public RoomRule {
 public:
  explicit NodeResourcesFit(Value args) {
    expect_arguments(args, {"ignoredResources", "ignoredResourceGroups", "scoringStrategy"});
    for (const Value name : args["ignoredResources"].items()) ignored_.emplace_back(name.string());
    for (const Value name : args["ignoredResourceGroups"].items()) {
      ignored_groups_.emplace_back(name.string());
    }
    const Value strategy = args["scoringStrategy"];
    expect_fields(strategy, {"type", "resources", "requestedToCapacityRatio"});
    if (strategy) {
      strategy_ = static_cast<Strategy>(
          decode_choice(strategy.require("type"),
                        {"LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"}));
    }
    scored_ = decode_weighted(strategy["resources"], 100);
    expect_fields(strategy["requestedToCapacityRatio"], {"shape"});
    curve_ = decode_curve(strategy["requestedToCapacityRatio"]["shape"]);
    if (curve_.empty() && strategy_ == Strategy::kRequestedToCapacityRatio) {
      strategy.fail("requestedToCapacityRatio.shape needs at least one point");
    }
  }

  Traits traits(const Pod&) const override { return {}; }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    for_each_need(pod.footprint(), [&](const ResourceName& resource, Amount amount) {
      candidates.narrow(lack_of(resource, amount), [&](HostSet& hosts) {
        if (!view.cluster().leaves_to_devices(resource)) {
          return view.keep_fitting(resource, amount, hosts);
        }
        HostSet& waived = view.sets().copy(hosts);
        waived &= view.devices().leaving_to_devices(resource);
        view.keep_fitting(resource, amount, hosts);
        hosts |= waived;
      });
    });
  }
  Reason lack_of(const ResourceName& resource, Amount amount) const override {
    return {.cause = resource == kPods ? &kTooManyPods : &kInsufficient,
            .resource = resource,
            .amount = amount};
  }
  void leave_to_extenders(std::span<const ResourceName> resources) override {
    ignored_.clear();
    for (const ResourceName& resource : resources) ignored_.push_back(resource.str());
  }
  bool gives_every_reason() const override { return true; }

  bool scores_from_ledger() const override { return true; }

  void add_scores(const Footprint& footprint, const NodeLedger& ledger, Rows rows, Score weight,
                  Score* scores) const override {
    const ScoredDemands demands(scored_, footprint, ledger, /*padded=*/true);
    switch (strategy_) {
      case Strategy::kLeastAllocated:
        return demands.exact->add_free_share(demands.list, rows, weight, scores);
      case Strategy::kMostAllocated:
        return demands.exact->add_used_share(demands.list, rows, weight, scores);
      case Strategy::kRequestedToCapacityRatio:
        return add_curve(demands.list, curve_, rows, weight, scores);
    }
  }

  bool add_to_blend(const Footprint& footprint, Score weight, Blend& blend) const override {
    const auto weights = compute_weights(scored_, footprint);
    const Score heaviest = weights ? std::ranges::max(*weights) : 0;
    if (heaviest == 0 || heaviest > Blend::kMostPartWeight) return false;
    for (std::size_t i = 0; i < blend.parts.size(); ++i) {
      blend.parts[i].padded = footprint.padded_incoming[i];
      blend.parts[i].weight = (*weights)[i];
    }
    blend.share_weight = weight;
    blend.shares_used = strategy_ == Strategy::kMostAllocated;
    return strategy_ != Strategy::kRequestedToCapacityRatio;
  }

 private:
  enum class Strategy : std::uint8_t { kLeastAllocated, kMostAllocated, kRequestedToCapacityRatio };

  // Only extended resources can be ignored.
  bool checks(const ResourceName& resource) const override {
    if ((ignored_.empty() && ignored_groups_.empty()) || !is_extended(resource)) return true;
    const std::string& name = resource.str();
    return std::ranges::count(ignored_, name) == 0 &&
           std::ranges::count(ignored_groups_, name.substr(0, name.find('/'))) == 0;
  }

  Strategy strategy_ = Strategy::kLeastAllocated;
  std::vector<WeightedResource> scored_;
  std::vector<CurvePoint> curve_;
  std::vector<std::string> ignored_;
  std::vector<std::string> ignored_groups_;
};

}  // namespace

extern const RuleInfo kNodeResourcesFit("NodeResourcesFit", "FIT",
                                        kPreFilter | kFilter | kPreScore | kScore, 1,
                                        Depends::kOnRoom, make_rule<NodeResourcesFit>);

}  // namespace berth::kube
