#include "kube/analysis/device_account.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/analysis/device_books.h"
#include "kube/rules/device_shortage.h"

namespace berth::kube {
namespace {

using StepKind = DeviceAccount::Step::Kind;

// Where a device drops out: the step, and which selector or constraint it is about.
using Exit = std::pair<StepKind, std::size_t>;
// Later than any step.
constexpr Exit kNoExit{StepKind::kOtherRules, 1};

Exit exit_of(const Sifting& sifting) {
  using enum Sifting::Step;
  switch (sifting.step) {
    case kClass: return {StepKind::kClass, 0};
    case kSelector: return {StepKind::kSelector, sifting.selector};
    case kError: return {StepKind::kError, 0};
    case kPool: return {StepKind::kPool, 0};
    case kFeature: return {StepKind::kFeature, 0};
    case kReach: return {StepKind::kReach, 0};
    case kTaken: return {StepKind::kTaken, 0};
    case kCapacity: return {StepKind::kCapacity, 0};
    case kCounters: return {StepKind::kCounters, 0};
    case kTaint: return {StepKind::kTaint, 0};
    case kPassed: break;
  }
  return kNoExit;
}

// "productName: NVIDIA L4", or "no productName".
std::string value_in(const OfferedDevice& each, const DeviceSelector::Input& input) {
  const Device& device = *each.unit.device;
  const std::string& name =
      (input.name.domain == each.driver() ? input.name.id : input.name.full).str();
  if (input.is_capacity) {
    const DeviceCapacity* capacity = device.capacity(input.name, each.driver());
    return capacity != nullptr ? name + ": " + capacity->amount.str() : "no " + name;
  }
  const AttributeValue* value = device.attribute(input.name, each.driver());
  return value != nullptr ? name + ": " + value->str() : "no " + name;
}

// What the selector reads of the device or, if it names nothing, the device's model.
std::string values_in(const OfferedDevice& each, const DeviceSelector& selector) {
  std::vector<std::string> values;
  for (const DeviceSelector::Input& input : selector.inputs()) {
    std::string value = value_in(each, input);
    if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
  }
  return values.empty() ? model_of(each.driver(), *each.unit.device).str() : join(values, ", ");
}

std::string capacity_left(const OfferedDevice& each, const DeviceOption& option) {
  std::vector<std::string> parts;
  for (const DeviceCapacity& capacity : *each.unit.device->capacities) {
    const Quantity* used = find_portion(each.unit.consumed, capacity.name);
    const Quantity* asked = find_portion(option.capacity, capacity.name);
    if (used == nullptr && asked == nullptr) continue;
    Quantity left = capacity.amount;
    if (used != nullptr) left -= *used;
    parts.push_back(
        fmt::format("{}: {} left{}", capacity.name.str(), left.str(),
                    capacity.share_for(asked) ? "" : ", but its policy forbids so much"));
  }
  return parts.empty() ? "no such capacity" : join(parts, ", ");
}

std::string spent_counters(const OfferedDevice& each) {
  for (const auto& [position, amount] : each.unit.draws) {
    const DevicePool::Counter& counter = each.offer.pool->counters[position];
    if (counter.left < amount) {
      return fmt::format("{} of {}", counter.name.str(), counter.set.str());
    }
  }
  return "";
}

// Follows each device to the node on which it gets furthest.
class Accountant {
 public:
  Accountant(const Pod& pod, const Verdicts& verdicts, View& view, const DeviceDemand& demand,
             const DeviceRequest& request, const DeviceOption& option)
      : pod_(pod),
        verdicts_(verdicts),
        view_(view),
        cluster_(view.cluster()),
        demand_(demand),
        request_(request),
        option_(option) {}

  DeviceAccount run() {
    DeviceAccount account{.claim = demand_.is_extended() ? "" : demand_.claim.str(),
                          .source = demand_.source(),
                          .option = option_};
    for (const HostId host : cluster_.nodes_by_name()) {
      const DeviceDemands demands = demands_of(cluster_, pod_, host);
      if (!is_among(demands)) continue;
      ++account.nodes;
      if (view_.devices().offers_to(host).empty()) ++account.nodes_without_slices;
      follow_devices(host, demands);
    }
    account.devices = std::ssize(ends_);
    std::map<Exit, std::map<std::string, std::int64_t>> details;
    std::map<Exit, std::int64_t> removed;
    for (const auto& [unit, end] : ends_) {
      if (end.exit == kNoExit) continue;
      ++removed[end.exit];
      for (std::string& detail : details_of(end)) ++details[end.exit][std::move(detail)];
    }
    for (const auto& [exit, count] : removed) {
      DeviceAccount::Step step{exit.first, text_of(exit), count};
      step.details.assign(details[exit].begin(), details[exit].end());
      std::ranges::stable_sort(step.details, std::greater(),
                               [](const auto& each) { return each.second; });
      account.steps.push_back(std::move(step));
    }
    return account;
  }

 private:
  struct End {
    Exit exit;
    OfferedDevice device;
    Sifting sifting;
  };

  // A node that lists an extended resource needs no device for it.
  bool is_among(const DeviceDemands& demands) const {
    return std::ranges::any_of(demands, [&](const DeviceDemand& each) {
      return each.claim == demand_.claim && each.spec->option_named(option_.name) != nullptr;
    });
  }

  void follow_devices(HostId host, const DeviceDemands& demands) {
    std::vector<End> ends;
    for_each_device(view_, host, [&](const OfferedDevice& each) {
      const Sifting sifting = each.sift(option_, view_);
      ends.push_back({exit_of(sifting), each, sifting});
    });
    const std::int64_t usable = std::ranges::count(ends, kNoExit, &End::exit);
    const Exit of_node = usable != 0 ? exit_on(host, demands, usable) : kNoExit;
    for (End& end : ends) {
      if (end.exit == kNoExit) end.exit = of_node;
      const auto known = ends_.find(&end.device.unit);
      if (known != ends_.end() && known->second.exit >= end.exit) continue;
      if (known != ends_.end()) ends_.erase(known);
      ends_.emplace(&end.device.unit, end);
    }
  }

  // Of the devices that could each serve the option.
  Exit exit_on(HostId host, const DeviceDemands& demands, std::int64_t usable) {
    using enum DeviceShortage::Kind;
    if (const auto own = shortage_of(*demand_.spec, request_, option_, host, view_)) {
      if (own->kind == kSplit && usable >= own->wanted) return {StepKind::kConstraint, own->which};
      return {StepKind::kCount, 0};
    }
    if (can_allocate(demands, host, view_)) {
      return verdicts_.feasible.contains(host) ? kNoExit : Exit{StepKind::kOtherRules, 0};
    }
    const DeviceShortage shortage = find_shortage(demands, host, view_);
    if (shortage.kind == kConstraint && demands[shortage.demand].claim == demand_.claim &&
        demand_.spec->constraints[shortage.which].covers(request_, option_)) {
      return {StepKind::kConstraint, shortage.which};
    }
    return {StepKind::kOtherRequests, 0};
  }

  std::string text_of(const Exit& exit) const {
    const auto [kind, which] = exit;
    switch (kind) {
      case StepKind::kClass: return "not of the class " + option_.device_class.str();
      case StepKind::kSelector:
        return fmt::format("turned down by selector #{}, `{}`", which,
                           in_one_line((*option_.selectors)[which]));
      case StepKind::kError: return "a selector fails on them";
      case StepKind::kPool: return "in a pool that is not sound";
      case StepKind::kFeature: return "in need of a feature that is off, or that berth lacks";
      case StepKind::kReach: return "for no node of the cluster";
      case StepKind::kTaken: return "taken";
      case StepKind::kCapacity: return "short of the capacity";
      case StepKind::kCounters: return "short of a counter that partitions in use have spent";
      case StepKind::kTaint: return "tainted";
      case StepKind::kCount:
        return option_.count ? fmt::format("on nodes that have fewer than {} left", *option_.count)
                             : "on nodes where not all that match can be had";
      case StepKind::kConstraint:
        return "no choice of them meets " + describe(demand_.spec->constraints[which]);
      case StepKind::kOtherRequests: return "on nodes that cannot meet all requests together";
      case StepKind::kOtherRules: break;
    }
    return "on nodes that the pod does not fit for another reason";
  }

  std::vector<std::string> details_of(const End& end) {
    const OfferedDevice& each = end.device;
    switch (end.exit.first) {
      case StepKind::kClass: return {model_of(each.driver(), *each.unit.device).str()};
      case StepKind::kSelector: return {values_in(each, selector_behind(end.sifting))};
      case StepKind::kError:
        return {selector_behind(end.sifting).ask(each.driver(), *each.unit.device).error};
      case StepKind::kPool:
        return {fmt::format("{}: {}", each.offer.pool->key.str(),
                            each.offer.flaw.empty() ? "incomplete" : each.offer.flaw)};
      case StepKind::kTaken: return holders_of(each);
      case StepKind::kCapacity: return {capacity_left(each, option_)};
      case StepKind::kCounters: return {spent_counters(each)};
      case StepKind::kTaint: {
        std::vector<std::string> taints;
        for (const Taint& taint : untolerated_taints(option_, each.unit)) {
          taints.push_back(taint.str());
        }
        return taints;
      }
      case StepKind::kConstraint:
        return {value_in(each, {demand_.spec->constraints[end.exit.second].attribute})};
      case StepKind::kCount:
      case StepKind::kOtherRequests:
      case StepKind::kOtherRules: return {cluster_.node(each.host).name.str()};
      case StepKind::kFeature:
      case StepKind::kReach: break;
    }
    return {};
  }

  DeviceSelector& selector_behind(const Sifting& sifting) {
    const DeviceSelectors& selectors =
        sifting.is_of_class ? cluster_.catalog().find<DeviceClass>(option_.device_class)->selectors
                            : option_.selectors;
    return view_.devices().selector((*selectors)[sifting.selector]);
  }

  std::vector<std::string> holders_of(const OfferedDevice& each) const {
    std::vector<std::string> holders;
    for (const Name& name : claims_on(cluster_, each.shelf.id_of(each.unit))) {
      const ResourceClaim& claim = *cluster_.catalog().find<ResourceClaim>(name);
      const std::vector<std::string> pods = users_of(claim);
      if (pods.size() == 1) {
        holders.push_back("by " + pods.front());
      } else {
        holders.push_back(fmt::format(
            "by the claim {}, {}", name.str(),
            pods.empty() ? "which no pod uses" : fmt::format("which {} pods share", pods.size())));
      }
    }
    return holders;
  }

  const Pod& pod_;
  const Verdicts& verdicts_;
  View& view_;
  const Cluster& cluster_;
  const DeviceDemand& demand_;
  const DeviceRequest& request_;
  const DeviceOption& option_;
  absl::flat_hash_map<const DeviceUnit*, End> ends_;
};

}  // namespace

std::vector<DeviceAccount> account_for_devices(const Pod& pod, const Verdicts& verdicts,
                                               View& view) {
  std::vector<DeviceAccount> accounts;
  const DeviceDemands demands = demands_of(view.cluster(), pod, std::nullopt);
  if (!missing_class(view.catalog(), demands).empty()) return accounts;
  for (const DeviceDemand& demand : demands) {
    for (const DeviceRequest& request : demand.spec->requests) {
      for (const DeviceOption& option : request.options) {
        DeviceAccount account = Accountant(pod, verdicts, view, demand, request, option).run();
        if (account.nodes != 0) accounts.push_back(std::move(account));
      }
    }
  }
  return accounts;
}

}  // namespace berth::kube
