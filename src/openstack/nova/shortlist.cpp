#include "openstack/nova/shortlist.h"

#include <algorithm>

#include "base/text.h"
#include "openstack/common/words.h"

namespace berth::nova {
namespace {

using openstack::lower_case;

// "the forced host a node b", "the forced node b" or "the destination host a".
std::string describe(std::string_view step, const Target& target) {
  if (!target.given()) return std::string(step);
  return fmt::format("{}{}{}", step.substr(0, step.rfind(" host")),
                     target.host.empty() ? "" : " host " + target.host,
                     target.node.empty() ? "" : " node " + target.node);
}

// A rebuild meets only the filters that look at the image.
bool applies(const Filter& filter, const Scenario& scenario) {
  return !scenario.request.rebuild || filter.on_rebuild;
}

}  // namespace

std::string describe(const std::vector<Objection>& objections) {
  std::vector<std::string> parts;
  parts.reserve(objections.size());
  for (const auto& [check, comparison] : objections) {
    parts.push_back(fmt::format("{} ({})", check, comparison));
  }
  return join(parts, ", ");
}

bool is_forced(const Scenario& scenario) {
  return scenario.request.forced.given() && !scenario.request.rebuild;
}

std::optional<Objection> objection_of(const Filter& filter, const Scenario& scenario, HostId node) {
  const Host& host = scenario.host(node);
  if (!applies(filter, scenario) || filter.passes(host, scenario.request, scenario.config)) {
    return std::nullopt;
  }
  return Objection{filter.name, filter.judge(host, scenario.request, scenario.config).comparison};
}

std::vector<Objection> objections_to(const Scenario& scenario, HostId node) {
  std::vector<Objection> objections;
  for (const Filter* filter : scenario.config.filters) {
    if (auto objection = objection_of(*filter, scenario, node)) objections.push_back(*objection);
  }
  return objections;
}

std::optional<Objection> wrong_zone(const Scenario& scenario, HostId node) {
  Verdict verdict = zone_filter().judge(scenario.host(node), scenario.request, scenario.config);
  if (verdict.passes) return std::nullopt;
  return Objection{"the zone", std::move(verdict.comparison)};
}

Shortlist::Shortlist(const Scenario& scenario) : scenario_(scenario) {
  for (std::size_t row = 0; row < scenario.hosts.size(); ++row) nodes_.push_back(host_at(row));
  const Request& request = scenario.request;
  const auto is_node = [&](const Target& target, HostId node) {
    return target.node.empty() || scenario.host(node).hypervisor_hostname == target.node;
  };
  if (!scenario.closed_cells.empty()) {
    narrow("the cells", [&](HostId node) {
      return !scenario.closed_cells.contains(scenario.host(node).cell_uuid);
    });
  }
  if (const Target& target = request.destination; target.given()) {
    const auto is_named = [&](HostId node) {
      return (target.host.empty() || scenario.host(node).host == target.host) &&
             is_node(target, node);
    };
    narrow("the destination", is_named, target);
  }
  // These two take a host's name in any case.
  if (!request.ignore_hosts.empty()) {
    std::set<std::string> ignored;
    for (const std::string& name : request.ignore_hosts) ignored.insert(lower_case(name));
    narrow("ignore_hosts",
           [&](HostId node) { return !ignored.contains(lower_case(scenario.host(node).host)); });
  }
  if (const Target& target = request.forced; target.given()) {
    const auto is_named = [&](HostId node) {
      return is_node(target, node) &&
             (target.host.empty() ||
              lower_case(scenario.host(node).host) == lower_case(target.host));
    };
    narrow("the forced host", is_named, target);
  }
  allowed_ = nodes_;
}

void Shortlist::narrow(std::string_view step, const std::function<bool(HostId)>& keeps,
                       const Target& target) try {
  const std::size_t removed = std::erase_if(nodes_, std::not_fn(keeps));
  steps_.push_back({describe(step, target), removed, nodes_.size()});
  if (removed > 0 && nodes_.empty()) last_step_ = step;
} catch (const InputError& error) {
  throw CheckError(step, error);
}

void Shortlist::keep_with_room(const Offers& offers) {
  offers_ = &offers;
  narrow(kPlacementStep, [&](HostId node) { return offers.has_room(node); });
}

void Shortlist::apply_filters(bool strict) {
  if (is_forced(scenario_) && !strict) return;
  for (const Filter* filter : scenario_.config.filters) {
    if (!applies(*filter, scenario_)) continue;
    narrow(filter->name, [&](HostId node) {
      return filter->passes(scenario_.host(node), scenario_.request, scenario_.config);
    });
  }
  checks_zone_ =
      strict && !scenario_.request.rebuild && !is_enabled(availability_zone, scenario_.config);
  if (checks_zone_) {
    narrow("the zone", [this](HostId node) { return !wrong_zone(scenario_, node); });
  }
}

std::span<const HostId> Shortlist::named() const {
  const Request& request = scenario_.request;
  return request.forced.given() || request.destination.given() ? allowed_
                                                               : std::span<const HostId>();
}

std::string_view Shortlist::emptied_by() const {
  const auto step = std::ranges::find(steps_, std::size_t{0}, &placement::Step::left);
  return step == steps_.end() || step->removed == 0 ? std::string_view() : step->constraint;
}

std::vector<Shortlist::NearMiss> Shortlist::nearest_misses(std::size_t most) const {
  // Of two that fail as many checks, the one that got through more steps is the nearer.
  const auto distance_of = [this](const NearMiss& miss) {
    const auto fails = [&](const placement::Step& step) {
      return std::ranges::count(miss.objections, step.constraint, &Objection::check) != 0;
    };
    return std::pair(miss.objections.size(), steps_.end() - std::ranges::find_if(steps_, fails));
  };
  std::vector<NearMiss> nearest;
  for (const HostId node : allowed_) {
    std::vector<Objection> objections = objections_to(scenario_, node);
    if (const auto zone = checks_zone_ ? wrong_zone(scenario_, node) : std::nullopt) {
      objections.push_back(*zone);
    }
    if (offers_ != nullptr && !offers_->has_room(node)) {
      objections.push_back({kPlacementStep, "no candidate"});
    }
    NearMiss miss{node, std::move(objections)};
    const auto place = std::ranges::upper_bound(nearest, distance_of(miss), {}, distance_of);
    nearest.insert(place, std::move(miss));
    if (nearest.size() > most) nearest.pop_back();
  }
  return nearest;
}

std::optional<Shortlist::NearMiss> Shortlist::nearest_miss() const {
  const std::vector<NearMiss> nearest = nearest_misses(1);
  return nearest.empty() ? std::nullopt : std::optional(nearest.front());
}

std::string Shortlist::why_empty() const {
  if (scenario_.hosts.empty()) return "There are no hosts.";
  const std::optional<NearMiss> miss = nearest_miss();
  if (!miss) return fmt::format("No node is left by {}.", emptied_by());
  const std::size_t removed =
      std::ranges::find(steps_, emptied_by(), &placement::Step::constraint)->removed;
  return fmt::format("The last {} fell to {}. The nearest miss is {}, which fails {}.",
                     removed == 1 ? "node" : fmt::format("{} nodes", removed), emptied_by(),
                     scenario_.host(miss->node).hypervisor_hostname,
                     nova::describe(miss->objections));
}

}  // namespace berth::nova
