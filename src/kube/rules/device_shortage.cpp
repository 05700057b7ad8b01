#include "kube/rules/device_shortage.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/intern.h"
#include "base/text.h"

namespace berth::kube {
namespace {

using SiftStep = Sifting::Step;
using ShortageKind = DeviceShortage::Kind;

Symbol template_behind(const Pod& pod, const ResourceClaim& claim) {
  for (const PodClaim& entry : *pod.spec->resource_claims) {
    if (claim_name(pod, entry) == claim.name.name) return entry.claim_template;
  }
  return {};
}

DeviceVerdict::Kind verdict_on(const DeviceDemands& demands, HostId host, View& view) {
  DeviceNeeds needs;
  absl::InlinedVector<Name, 2> names;
  for (const DeviceDemand& demand : demands) {
    needs.push_back(demand.spec);
    names.push_back(demand.claim);
  }
  return view.allocator().allocate(needs, names, host).kind;
}

// Even if no claim held any of it.
bool is_too_small(const Device& device, const DeviceOption& option) {
  return std::ranges::any_of(option.capacity, [&](const Portion& asked) {
    const auto own = std::ranges::find(*device.capacities, asked.name, &DeviceCapacity::name);
    if (own == device.capacities->end()) return true;
    const std::optional<Quantity> share = own->share_for(&asked.amount);
    return !share || *share > own->amount;
  });
}

// What becomes of one node's devices, for one option.
struct Sifted {
  Sifted(const DeviceOption& option, HostId host, View& view) {
    for_each_device(view, host, [&](const OfferedDevice& each) {
      const Sifting sifting = each.sift(option, view);
      ++counts[static_cast<std::size_t>(sifting.step)];
      if (sifting.step == SiftStep::kSelector) selector = std::max(selector, sifting.selector);
      if (sifting.step < SiftStep::kTaken) return;
      matching.emplace_back(&each.driver(), each.unit.device);
      if (is_too_small(*each.unit.device, option)) {
        ++too_small;
      } else if (!untolerated_taints(option, each.unit).empty()) {
        ++tainted;
      }
      any_in_use |= !each.unit.is_free() || sifting.step == SiftStep::kCounters;
    });
  }

  std::int64_t at(SiftStep step) const { return counts[static_cast<std::size_t>(step)]; }

  // The most of the matching devices that one claim could have under the constraint.
  std::int64_t most_under(const DeviceConstraint& constraint) const {
    absl::InlinedVector<std::pair<const AttributeValue*, std::int64_t>, 8> groups;
    std::int64_t largest = 0;
    for (const auto& [driver, device] : matching) {
      const AttributeValue* value = device->attribute(constraint.attribute, *driver);
      if (value == nullptr) continue;
      auto group =
          std::ranges::find_if(groups, [&](const auto& each) { return *each.first == *value; });
      if (group == groups.end()) group = groups.insert(group, {value, 0});
      largest = std::max(largest, ++group->second);
      if (std::max(largest, std::ssize(groups)) > kMostClaimDevices) return std::ssize(matching);
    }
    return constraint.is_distinct ? std::ssize(groups) : largest;
  }

  ShortageKind why_too_few_match() const {
    if (at(SiftStep::kPool) != 0) return ShortageKind::kPool;
    if (at(SiftStep::kFeature) != 0) return ShortageKind::kFeature;
    if (!matching.empty()) return ShortageKind::kTooFew;
    if (at(SiftStep::kReach) != 0) return ShortageKind::kReach;
    if (at(SiftStep::kError) != 0) return ShortageKind::kError;
    if (at(SiftStep::kSelector) != 0) return ShortageKind::kSelector;
    return at(SiftStep::kClass) != 0 ? ShortageKind::kClass : ShortageKind::kNoDevices;
  }

  bool is_short_when_idle(std::int64_t wanted) const {
    return std::ssize(matching) - too_small - tainted < wanted;
  }

  // A step that leaves too few by itself comes before those that depend on other pods.
  ShortageKind why_too_few_are_usable(std::int64_t wanted) const {
    const std::int64_t spare = std::ssize(matching) - wanted;
    if (is_short_when_idle(wanted)) {
      return too_small > spare ? ShortageKind::kCapacity : ShortageKind::kTaint;
    }
    if (at(SiftStep::kCapacity) > spare) return ShortageKind::kCapacity;
    if (at(SiftStep::kTaken) != 0) return ShortageKind::kTaken;
    return at(SiftStep::kCounters) != 0 ? ShortageKind::kCounters : ShortageKind::kCapacity;
  }

  std::array<std::int64_t, static_cast<std::size_t>(SiftStep::kPassed) + 1> counts{};
  // The last of the option's selectors that turns a device down.
  std::uint8_t selector = 0;
  // Each with its driver.
  absl::InlinedVector<std::pair<const Symbol*, const Device*>, 8> matching;
  // Of those, the ones that the option could not have even if they were free.
  std::int64_t too_small = 0;
  std::int64_t tainted = 0;
  bool any_in_use = false;
};

// Its kind is kTogether if the node has enough for the option.
DeviceShortage measure(const DeviceClaimSpec& spec, const DeviceRequest& request,
                       const DeviceOption& option, HostId host, View& view) {
  const Sifted sifted(option, host, view);
  const std::int64_t matching = std::ssize(sifted.matching);
  DeviceShortage found{.kind = ShortageKind::kTogether,
                       .wanted = option.count.value_or(std::max<std::int64_t>(matching, 1)),
                       .matching = matching,
                       .usable = sifted.at(SiftStep::kPassed)};
  if (matching < found.wanted) {
    found.kind = sifted.why_too_few_match();
    found.which = sifted.selector;
    return found;
  }
  for (std::size_t i = 0; i < spec.constraints.size(); ++i) {
    if (!spec.constraints[i].covers(request, option)) continue;
    if (sifted.most_under(spec.constraints[i]) >= found.wanted) continue;
    found.kind = ShortageKind::kSplit;
    found.which = i;
    return found;
  }
  if (found.usable < found.wanted) found.kind = sifted.why_too_few_are_usable(found.wanted);
  found.is_passing = sifted.any_in_use && !sifted.is_short_when_idle(found.wanted);
  return found;
}

// Of the option that comes nearest.
DeviceShortage measure(const DeviceClaimSpec& spec, const DeviceRequest& request, HostId host,
                       View& view) {
  std::optional<DeviceShortage> best;
  for (std::size_t i = 0; i < request.options.size(); ++i) {
    DeviceShortage own = measure(spec, request, request.options[i], host, view);
    own.option = i;
    if (!best || own.kind > best->kind) best = own;
  }
  return *best;
}

// Finds the first constraint that fails, if the demands can be met without any.
void blame_constraint(const DeviceDemands& demands, HostId host, View& view,
                      DeviceShortage& shortage) {
  std::vector<std::pair<std::size_t, std::size_t>> constraints;
  DeviceDemands loose = demands;
  for (std::size_t i = 0; i < demands.size(); ++i) {
    for (std::size_t j = 0; j < demands[i].spec->constraints.size(); ++j) {
      constraints.emplace_back(i, j);
    }
    loose[i].spec = edited(loose[i].spec, [](DeviceClaimSpec& spec) { spec.constraints.clear(); });
  }
  if (constraints.empty() || !can_allocate(loose, host, view)) return;
  for (const auto& each : constraints) {
    const DeviceClaimSpec& spec = *demands[each.first].spec;
    if (each != constraints.back()) {
      loose[each.first].spec = edited(loose[each.first].spec, [&](DeviceClaimSpec& tighter) {
        tighter.constraints.push_back(spec.constraints[each.second]);
      });
      if (can_allocate(loose, host, view)) continue;
    }
    if (shortage.demand != each.first) {
      shortage = measure(spec, spec.requests.front(), host, view);
      shortage.demand = each.first;
    }
    shortage.kind = ShortageKind::kConstraint;
    shortage.which = each.second;
    return;
  }
}

std::string list_device_taints(const DeviceOption& option, HostId host, View& view) {
  std::set<std::string> texts;
  for_each_device(view, host, [&](const OfferedDevice& each) {
    if (each.sift(option, view).step < SiftStep::kTaken) return;
    for (const Taint& taint : untolerated_taints(option, each.unit)) texts.insert(taint.str());
  });
  return list_some(std::vector(texts.begin(), texts.end()), 3);
}

}  // namespace

std::string DeviceDemand::source() const {
  if (is_extended()) return "its extended resources";
  if (claim_template.empty()) return "the ResourceClaim " + claim.str();
  return "the ResourceClaimTemplate " + Name{claim.ns, claim_template}.str();
}

DeviceDemands demands_of(const Cluster& cluster, const Pod& pod, std::optional<HostId> host) {
  DeviceDemands demands;
  for (const ResourceClaim* claim : find_claims(cluster.catalog(), pod).claims) {
    if (!claim->allocation || (pod.holds_room() && claim->has_no_consumer_but(pod))) {
      demands.push_back({claim->name, template_behind(pod, *claim), claim->spec});
    }
  }
  const auto resources = resources_from_devices(cluster, pod);
  if (resources.empty()) return demands;
  ExtendedClaim extended =
      host ? extended_claim_on(cluster, pod, *host) : extended_claim_of(cluster, pod, resources);
  if (!extended.spec.empty()) demands.push_back({.spec = std::move(extended.spec)});
  return demands;
}

Symbol missing_class(const Catalog& catalog, const DeviceDemands& demands) {
  for (const DeviceDemand& demand : demands) {
    for (const DeviceRequest& request : demand.spec->requests) {
      for (const DeviceOption& option : request.options) {
        if (catalog.find<DeviceClass>(option.device_class) == nullptr) return option.device_class;
      }
    }
  }
  return {};
}

bool can_allocate(const DeviceDemands& demands, HostId host, View& view) {
  return verdict_on(demands, host, view) == DeviceVerdict::Kind::kAllocated;
}

bool lacks_devices_on(const Pod& pod, HostId host, View& view) {
  const DeviceDemands demands = demands_of(view.cluster(), pod, host);
  return !demands.empty() &&
         (!missing_class(view.catalog(), demands).empty() || !can_allocate(demands, host, view));
}

Sifting OfferedDevice::sift(const DeviceOption& option, View& view) const {
  const Sifting sifting = view.allocator().sift(option, host, offer, shelf, unit);
  if (sifting.step > SiftStep::kFeature) return sifting;
  const DeviceSelectors& of_class =
      view.catalog().find<DeviceClass>(option.device_class)->selectors;
  for (const bool is_of_class : {true, false}) {
    const std::vector<Symbol>& selectors = is_of_class ? *of_class : *option.selectors;
    for (std::size_t i = 0; i < selectors.size(); ++i) {
      const auto& answer = view.devices().selector(selectors[i]).ask(driver(), *unit.device);
      if (answer.kind != DeviceSelector::Answer::Kind::kNo) continue;
      return {is_of_class ? SiftStep::kClass : SiftStep::kSelector, is_of_class,
              static_cast<std::uint8_t>(i)};
    }
  }
  return sifting;
}

bool marks_a_broken_device(const Taint& taint) {
  return std::ranges::any_of(std::array{"health", "xid", "lost"}, [&](const char* word) {
    return absl::StrContains(taint.key.str(), word) || absl::StrContains(taint.value.str(), word);
  });
}

std::string in_one_line(const Symbol& expression) {
  const std::string_view text = trim(expression.str());
  // A line break ends a comment, and is part of a string in three quotes.
  for (const char* mark : {"//", "'''", R"(""")"}) {
    if (text.find(mark) != std::string_view::npos) return std::string(text);
  }
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, "\n")) lines.emplace_back(trim(line));
  return join(lines, " ");
}

Taints untolerated_taints(const DeviceOption& option, const DeviceUnit& unit) {
  Taints taints = *unit.taints;
  std::erase_if(taints, [&](const Taint& taint) { return tolerates(*option.tolerations, taint); });
  return taints;
}

std::string describe(const DeviceConstraint& constraint) {
  return fmt::format("{}: {}", constraint.is_distinct ? "distinctAttribute" : "matchAttribute",
                     constraint.attribute.full.str());
}

std::optional<DeviceShortage> shortage_of(const DeviceClaimSpec& spec, const DeviceRequest& request,
                                          const DeviceOption& option, HostId host, View& view) {
  const DeviceShortage found = measure(spec, request, option, host, view);
  return found.kind != ShortageKind::kTogether ? std::optional(found) : std::nullopt;
}

DeviceShortage find_shortage(const DeviceDemands& demands, HostId host, View& view) {
  std::optional<DeviceShortage> worst;
  bool any_passing = false;
  const auto rank = [](const DeviceShortage& each) { return std::pair(each.kind, -each.wanted); };
  for (std::size_t i = 0; i < demands.size(); ++i) {
    const DeviceClaimSpec& spec = *demands[i].spec;
    for (std::size_t j = 0; j < spec.requests.size(); ++j) {
      DeviceShortage own = measure(spec, spec.requests[j], host, view);
      own.demand = i;
      own.request = j;
      any_passing |= own.is_passing;
      if (!worst || rank(own) < rank(*worst)) worst = own;
    }
  }
  if (!worst) return {};
  if (worst->kind == ShortageKind::kTogether) {
    blame_constraint(demands, host, view, *worst);
    worst->is_passing = any_passing;
  }
  return *worst;
}

DeviceShortage find_shortage(const Obstacle& obstacle) {
  return find_shortage(demands_of(obstacle.view.cluster(), obstacle.pod, obstacle.host),
                       obstacle.host, obstacle.view);
}

std::string describe_shortage(const DeviceDemands& demands, HostId host, View& view) {
  using enum ShortageKind;
  const DeviceShortage shortage = find_shortage(demands, host, view);
  if (shortage.kind == kNoDevices) return "no ResourceSlice offers it a device";
  const DeviceDemand& demand = demands[shortage.demand];
  const DeviceOption& option = shortage.option_in(demands);
  const std::string& its_class = option.device_class.str();
  std::string request =
      demand.is_extended() ? "the class " + its_class : "the request " + option.name.str();
  if (demands.size() > 1 && !demand.is_extended()) request += " of " + demand.source();
  const auto constraint = [&] { return describe(demand.spec->constraints[shortage.which]); };
  switch (shortage.kind) {
    case kClass: return "it has no device of the class " + its_class;
    case kSelector:
      return fmt::format("no device passes selector #{} of {}", shortage.which, request);
    case kError: return fmt::format("a selector of {} fails on its devices", request);
    case kReach: return fmt::format("the devices that match {} are for other nodes", request);
    case kFeature: return "its devices need a feature that is off, or that berth lacks";
    case kPool: return "a pool of its devices is incomplete or invalid";
    case kTooFew: return fmt::format("it has too few devices that match {}", request);
    case kSplit: return fmt::format("too few of its devices for {} meet {}", request, constraint());
    case kCapacity: return fmt::format("too few devices have the capacity for {}", request);
    case kTaint:
      return fmt::format("the devices for {} have the taint {}", request,
                         list_device_taints(option, host, view));
    case kCounters: return fmt::format("partitions in use overlap those that match {}", request);
    case kTaken: return fmt::format("too few of the devices that match {} are free", request);
    case kConstraint: return "no choice of its free devices meets " + constraint();
    case kNoDevices:
    case kTogether: break;
  }
  if (verdict_on(demands, host, view) >= DeviceVerdict::Kind::kError) {
    return "allocating its devices ends in an error";
  }
  if (demands.size() == 1 && demand.spec->requests.size() == 1) {
    return fmt::format("it has enough devices for {}, but they cannot be had together", request);
  }
  return "it has devices for each request, but not for all together";
}

std::string shortage_detail(const Obstacle& obstacle) {
  return describe_shortage(demands_of(obstacle.view.cluster(), obstacle.pod, obstacle.host),
                           obstacle.host, obstacle.view);
}

std::string allocation_detail(const Obstacle& obstacle) {
  const ResourceClaim& claim =
      *find_claims(obstacle.view.catalog(), obstacle.pod).claims[obstacle.reason.which];
  const std::string& name = claim.name.name.str();
  if (claim.readiness == ResourceClaim::Readiness::kFailed) {
    return "a driver has failed to attach the devices of the claim " + name;
  }
  return fmt::format("the claim {} has its devices at {}", name,
                     describe(*claim.allocation->nodes));
}

}  // namespace berth::kube
