#include "kube/cluster/device_order.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/intern.h"
#include "kube/devices/leaking_search.h"

namespace berth::kube {
namespace {

using Candidate = DeviceProblem::Candidate;
using Step = Sifting::Step;

// Without its request's name.
std::string_view own_name(const DeviceOption& option) {
  const std::string_view name = option.name.str();
  return name.substr(name.find('/') + 1);
}

Interned<NodeSelector> only_on(const Node& node) {
  static const Symbol name_field("metadata.name");
  NodeSelector selector(1);
  selector.front().names.requirements.push_back({name_field, Operator::kIn, {node.name}});
  return intern(std::move(selector));
}

}  // namespace

DeviceOrder::DeviceOrder(DeviceNeeds needs, const Cluster& cluster, DeviceIndex& index)
    : needs_(std::move(needs)), features_(cluster.features()) {
  for (std::uint32_t claim = 0; claim < needs_.size(); ++claim) {
    const DeviceClaimSpec& spec = *needs_[claim];
    const auto first_constraint = static_cast<std::uint32_t>(attributes_.size());
    for (const DeviceConstraint& constraint : spec.constraints) {
      attributes_.push_back(&constraint.attribute);
      problem_.constraints.push_back({constraint.is_distinct});
    }
    for (const DeviceRequest& request : spec.requests) {
      const auto serial = static_cast<std::uint32_t>(problem_.requests.size());
      auto& options = problem_.requests.emplace_back(DeviceProblem::Request{claim}).options;
      for (const DeviceOption& option : request.options) {
        lines_.push_back(
            {claim, serial, static_cast<std::uint32_t>(options.size()), &request, &option,
             DeviceMatcher(index, *cluster.catalog().find<DeviceClass>(option.device_class),
                           option)});
        options.push_back({option.count, option.is_admin});
        for (std::uint32_t i = 0; i < spec.constraints.size(); ++i) {
          if (!spec.constraints[i].covers(request, option)) continue;
          options.back().constraints.push_back(first_constraint + i);
        }
      }
    }
  }
  values_.resize(attributes_.size());
}

std::vector<const DeviceSelector*> DeviceOrder::selectors() const {
  std::vector<const DeviceSelector*> all;
  for (const Line& line : lines_) {
    std::ranges::copy(line.matcher.selectors(), std::back_inserter(all));
  }
  return all;
}

DeviceVerdict::Kind DeviceOrder::try_on(const Node& node, std::span<const PoolOffer> offers,
                                        DeviceSearch& search) {
  using enum DeviceVerdict::Kind;
  start();
  for (const PoolOffer& offer : offers) add_pool(node, offer);
  if (const std::optional<Fault> early = find_early_fault()) return blame(*early);

  solution_ = search.solve(problem_);
  if (solution_.kind == DeviceSolution::Kind::kFound) {
    if (!features_.leaks_device_counters) return kAllocated;
    if (auto upstream = solve_with_leaks(problem_)) solution_ = std::move(*upstream);
    return solution_.kind == DeviceSolution::Kind::kFound ? kAllocated : kOverlooked;
  }
  if (solution_.kind == DeviceSolution::Kind::kTooHard) return DeviceVerdict::Kind::kTooHard;
  if (solution_.kind == DeviceSolution::Kind::kNone) {
    const bool any_invalid =
        std::ranges::any_of(offers, [](const PoolOffer& offer) { return !offer.flaw.empty(); });
    return any_invalid && features_.skips_unsound_pools ? kInvalidPools : kNoDevices;
  }
  const DeviceSolution::Pick& pick = solution_.picks.front();
  const Source& source = source_of(pick);
  Fault fault{Fault::Kind::kMisfit, static_cast<std::size_t>(&line_of(pick) - lines_.data()),
              source};
  if (solution_.kind == DeviceSolution::Kind::kFault) {
    fault.kind = source.shelf != nullptr ? Fault::Kind::kSelector : Fault::Kind::kPool;
  }
  return blame(fault);
}

void DeviceOrder::start() {
  // Unlike clear(), erase() keeps an inlined vector's memory.
  const auto empty = [](auto& list) { list.erase(list.begin(), list.end()); };
  empty(problem_.devices);
  problem_.budgets.clear();
  for (DeviceProblem::Constraint& constraint : problem_.constraints) empty(constraint.values);
  for (Line& line : lines_) {
    empty(posed(line).candidates);
    line.fault.reset();
  }
  sources_.clear();
  fault_.reset();
  solution_ = {};
  for (auto& values : values_) values.clear();
  if (!budgets_.empty()) budgets_.clear();
  if (!families_.empty()) families_.clear();
}

void DeviceOrder::add_pool(const Node& node, const PoolOffer& offer) {
  const bool is_invalid = !offer.flaw.empty();
  if (offer.is_incomplete || is_invalid) {
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      Line& line = lines_[i];
      if (!line.option->count && !line.fault) line.fault = {Fault::Kind::kPool, i, {&offer}};
    }
  }
  if (is_passed_over(offer, features_)) return;
  if (!is_invalid) {
    for (const DeviceShelf* shelf : offer.shelves) add_shelf(node, offer, *shelf);
    return;
  }
  for (const Line& line : lines_) {
    posed(line).candidates.push_back(
        {static_cast<std::uint32_t>(sources_.size()), Candidate::Kind::kFault});
  }
  add_device({&offer});
}

void DeviceOrder::add_shelf(const Node& node, const PoolOffer& offer, const DeviceShelf& shelf) {
  for (const DeviceUnit& unit : shelf.units) {
    const Source source{&offer, &shelf, &unit};
    const auto device = static_cast<std::uint32_t>(sources_.size());
    for (Line& line : lines_) {
      const std::optional<Candidate::Kind> kind = standing(line, node, source);
      if (!kind) continue;
      if (sources_.size() == device) add_device(source);
      Candidate& candidate = posed(line).candidates.emplace_back(Candidate{device, *kind});
      if (problem_.devices.back().is_shareable) add_shares(*line.option, *source.unit, candidate);
    }
  }
}

// nullopt if the device is no candidate.
std::optional<Candidate::Kind> DeviceOrder::standing(Line& line, const Node& node,
                                                     const Source& source) {
  const DeviceOption& option = *line.option;
  const DeviceUnit& unit = *source.unit;
  const bool is_out =
      option.count && ((unit.is_taken && !option.is_admin) || unit.device->is_unknown);
  if (is_out || is_hidden(*unit.device, features_)) return std::nullopt;
  const Step match = line.matcher.sift(*source.shelf, unit).step;
  if (match == Step::kClass || match == Step::kSelector) return std::nullopt;
  if (match == Step::kError) {
    if (option.count) return Candidate::Kind::kFault;
    const auto position = static_cast<std::size_t>(&line - lines_.data());
    if (!line.fault) line.fault = {Fault::Kind::kSelector, position, source};
    return std::nullopt;
  }
  if (!source.shelf->slice.reach && !unit.device->reach->includes(node)) return std::nullopt;
  if (sift_use(option, *source.offer->pool, unit, features_) == Step::kPassed) {
    return Candidate::Kind::kUsable;
  }
  const bool is_needed = !option.count && has_capacity(option, unit, features_);
  return is_needed ? std::optional(Candidate::Kind::kBarred) : std::nullopt;
}

void DeviceOrder::add_device(const Source& source) {
  sources_.push_back(source);
  DeviceProblem::Device& device = problem_.devices.emplace_back();
  for (std::size_t i = 0; i < attributes_.size(); ++i) {
    const AttributeValue* value =
        source.unit == nullptr
            ? nullptr
            : source.unit->device->attribute(*attributes_[i], source.shelf->slice.driver);
    std::int32_t number = DeviceProblem::Constraint::kNoValue;
    if (value != nullptr) {
      std::vector<const AttributeValue*>& known = values_[i];
      const auto same =
          std::ranges::find_if(known, [&](const auto* each) { return *each == *value; });
      number = static_cast<std::int32_t>(same - known.begin());
      if (same == known.end()) known.push_back(value);
    }
    problem_.constraints[i].values.push_back(number);
  }
  if (source.unit == nullptr) return;
  device.is_shareable = is_shareable(*source.unit->device, features_);
  // The first share has drawn for all.
  if (source.unit->has_shares) return;
  for (const auto& [position, amount] : source.unit->draws) {
    const DevicePool::Counter& counter = source.offer->pool->counters[position];
    device.draws.push_back({budget_for(&counter, counter.name, counter.left), amount});
  }
}

void DeviceOrder::add_shares(const DeviceOption& option, const DeviceUnit& unit,
                             Candidate& candidate) {
  for_each_share(option, unit,
                 [&](const DeviceCapacity& capacity, const Quantity& share, const Quantity& left) {
                   candidate.shares.push_back({budget_for(&unit, capacity.name, left), share});
                 });
}

std::uint32_t DeviceOrder::budget_for(const void* owner, const Symbol& name, const Quantity& left) {
  const auto [budget, is_new] = budgets_.try_emplace(std::pair(owner, name), budgets_.size());
  if (is_new) {
    problem_.budgets.push_back({left, families_.try_emplace(name, families_.size()).first->second});
  }
  return budget->second;
}

// kube-scheduler looks over each claim before it searches.
std::optional<DeviceOrder::Fault> DeviceOrder::find_early_fault() {
  std::int64_t of_claim = 0;
  std::int64_t of_request = 0;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const Line& line = lines_[i];
    if ((!line.option->capacity.empty() && !features_.shareable_devices) ||
        (line.option->is_admin && !features_.admin_access)) {
      return Fault{Fault::Kind::kFeature, i};
    }
    if (line.fault) return line.fault;
    const std::int64_t size = posed(line).size();
    of_request = line.position == 0 ? size : std::min(of_request, size);
    if (line.position + 1 == line.of->options.size()) {
      of_claim = saturated_sum(of_claim, of_request);
    }
    if (i + 1 < lines_.size() && lines_[i + 1].claim == line.claim) continue;
    if (of_claim > kMostClaimDevices) return Fault{Fault::Kind::kTooMany, i, {}, of_claim};
    of_claim = 0;
  }
  return std::nullopt;
}

DeviceVerdict::Kind DeviceOrder::blame(const Fault& fault) {
  fault_ = fault;
  if (fault.kind != Fault::Kind::kSelector) return DeviceVerdict::Kind::kError;
  const DeviceMatcher& matcher = lines_[fault.line].matcher;
  const auto& [offer, shelf, unit] = fault.source;
  const auto kind = matcher.answer(matcher.sift(*shelf, *unit), *shelf, *unit).kind;
  return kind == DeviceSelector::Answer::Kind::kError ? DeviceVerdict::Kind::kError
                                                      : DeviceVerdict::Kind::kUnsupported;
}

const DeviceOrder::Line& DeviceOrder::line_of(const DeviceSolution::Pick& pick) const {
  return *(std::ranges::lower_bound(lines_, pick.request, {}, &Line::request) + pick.option);
}

const DeviceOrder::Source& DeviceOrder::source_of(const DeviceSolution::Pick& pick) const {
  const DeviceProblem::Option& option = problem_.requests[pick.request].options[pick.option];
  return sources_[option.candidates[pick.candidate].device];
}

std::uint16_t DeviceOrder::merit() const {
  std::size_t merit = 0;
  const auto& picks = solution_.picks;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const bool is_first = i == 0 || picks[i - 1].request != picks[i].request;
    if (is_first && line_of(picks[i]).of->has_alternatives()) {
      merit += kMostRequestOptions - picks[i].option;
    }
  }
  return static_cast<std::uint16_t>(merit);
}

std::vector<DeviceAllocation> DeviceOrder::allocations(const Node& node) const {
  struct Where {
    bool is_local = false;
    NodeTerm term;
  };
  std::vector<DeviceAllocation> all(needs_.size());
  std::vector<Where> places(needs_.size());
  for (const DeviceSolution::Pick& pick : solution_.picks) {
    const Line& line = line_of(pick);
    const auto& [offer, shelf, unit] = source_of(pick);
    const Device& device = *unit->device;
    AllocatedDevice& given = all[line.claim].devices.emplace_back(
        AllocatedDevice{line.option->name, shelf->id_of(*unit), line.option->is_admin,
                        is_shareable(device, features_)});
    if (features_.binding_conditions) given.binding = device.binding;
    if (given.is_share) {
      Portions consumed;
      for_each_share(*line.option, *unit,
                     [&](const auto& capacity, const auto& share, const auto&) {
                       consumed.push_back({capacity.name, share});
                     });
      std::ranges::sort(consumed, {}, &Portion::name);
      given.consumed = intern(std::move(consumed));
    }
    const Reach& reach = shelf->slice.reach_of(device);
    Where& where = places[line.claim];
    where.is_local |= !reach.node.empty() || device.binds_to_node;
    for (const NodeTerm& term : *reach.selector) {
      for (const Requirement& each : term.labels.requirements) where.term.labels.require(each);
      for (const Requirement& each : term.names.requirements) where.term.names.require(each);
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (places[i].is_local) {
      all[i].nodes = only_on(node);
    } else if (places[i].term != NodeTerm()) {
      all[i].nodes = intern(NodeSelector{std::move(places[i].term)});
    }
  }
  return all;
}

std::string DeviceOrder::selector_error(const Fault& fault, const Name& claim) const {
  const Line& line = lines_[fault.line];
  const auto& [offer, shelf, unit] = fault.source;
  const Sifting sifting = line.matcher.sift(*shelf, *unit);
  const DeviceSelector::Answer& answer = line.matcher.answer(sifting, *shelf, *unit);
  const std::string selector =
      sifting.is_of_class
          ? fmt::format("class {}: selector #{}", line.option->device_class.str(), sifting.selector)
          : fmt::format("claim {}: selector #{}", claim.str(), sifting.selector);
  if (answer.kind == DeviceSelector::Answer::Kind::kUnsupported) {
    return fmt::format("{}: berth cannot evaluate it on the device {}: {}", selector,
                       shelf->id_of(*unit).str(), answer.error);
  }
  if (!features_.hints_at_optional_attributes) {
    return fmt::format("{}: CEL runtime error: {}", selector, answer.error);
  }
  return fmt::format("{} on device {}: CEL runtime error: {}{}", selector,
                     shelf->id_of(*unit).str(), answer.error,
                     answer.error.starts_with("no such key")
                         ? ". consider using CEL optional chaining (.? followed by orValue()) or "
                           "guarding the check with has() for optional fields"
                         : "");
}

std::string DeviceOrder::error(std::span<const Name> names) const {
  if (!fault_) return "";
  const Fault& fault = *fault_;
  const Line& line = lines_[fault.line];
  const Name& claim = names[line.claim];
  const auto& [offer, shelf, unit] = fault.source;
  const std::string request =
      fmt::format("claim {}, request {}", claim.str(), own_name(*line.option));
  switch (fault.kind) {
    case Fault::Kind::kFeature:
      return request + (line.option->is_admin && !features_.admin_access
                            ? ": admin access is requested, but the feature is disabled"
                            : ": has capacity requests, but the DRAConsumableCapacity feature is "
                              "disabled");
    case Fault::Kind::kPool:
      if (line.option->count) {
        return fmt::format("pool {} is invalid: {}", offer->pool->key.name.str(), offer->flaw);
      }
      return fmt::format("{}: asks for all devices, but resource pool {} is currently {}", request,
                         offer->pool->key.str(),
                         offer->is_incomplete ? "being updated" : "invalid");
    case Fault::Kind::kTooMany:
      return fmt::format("claim {}: number of requested devices {} exceeds the claim limit of {}",
                         claim.str(), fault.devices, kMostClaimDevices);
    case Fault::Kind::kMisfit:
      return fmt::format(
          "{}: cannot add device {} because a claim constraint would not be satisfied", request,
          shelf->id_of(*unit).str());
    case Fault::Kind::kSelector: break;
  }
  return selector_error(fault, claim);
}

}  // namespace berth::kube
