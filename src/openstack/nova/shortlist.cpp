#include "openstack/nova/shortlist.h"

#include <algorithm>

#include "base/text.h"
#include "openstack/common/words.h"

namespace berth::nova {
namespace {

using openstack::lower_case;

std::string describe(std::string_view kind, const Target& target) {
  return fmt::format("{}{}{}", kind, target.host.empty() ? "" : " host " + target.host,
                     target.node.empty() ? "" : " node " + target.node);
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

std::vector<Objection> objections_to(const Scenario& scenario, HostId node) {
  std::vector<Objection> objections;
  for (const Filter* filter : scenario.config.filters) {
    Verdict verdict = filter->judge(scenario.host(node), scenario.request, scenario.config);
    if (!verdict.passes) objections.push_back({filter->name, std::move(verdict.comparison)});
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
  if (const Target& target = request.destination; target.given()) {
    narrow(describe("the destination", target), [&](HostId node) {
      return (target.host.empty() || scenario.host(node).host == target.host) &&
             is_node(target, node);
    });
  }
  // These two take a host's name in any case.
  if (!request.ignore_hosts.empty()) {
    std::set<std::string> ignored;
    for (const std::string& name : request.ignore_hosts) ignored.insert(lower_case(name));
    narrow("ignore_hosts",
           [&](HostId node) { return !ignored.contains(lower_case(scenario.host(node).host)); });
  }
  if (const Target& target = request.forced; target.given()) {
    narrow(describe("the forced", target), [&](HostId node) {
      return is_node(target, node) &&
             (target.host.empty() ||
              lower_case(scenario.host(node).host) == lower_case(target.host));
    });
  }
  allowed_ = nodes_;
}

void Shortlist::narrow(std::string step, const std::function<bool(HostId)>& keeps) {
  const std::size_t removed = std::erase_if(nodes_, std::not_fn(keeps));
  steps_.push_back({std::move(step), removed, nodes_.size()});
}

void Shortlist::keep_with_room(const Offers& offers) {
  offers_ = &offers;
  narrow(std::string(kPlacementStep), [&](HostId node) { return offers.has_room(node); });
}

void Shortlist::apply_filters(bool strict) {
  const bool forced = scenario_.request.forced.given();
  if (forced && !strict) return;
  for (const Filter* filter : scenario_.config.filters) {
    narrow(std::string(filter->name), [&](HostId node) {
      return filter->passes(scenario_.host(node), scenario_.request, scenario_.config);
    });
  }
  checks_zone_ = strict && !is_enabled(availability_zone, scenario_.config);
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

std::optional<Shortlist::NearMiss> Shortlist::nearest_miss() const {
  std::optional<NearMiss> nearest;
  for (const HostId node : allowed_) {
    std::vector<Objection> objections = objections_to(scenario_, node);
    if (const auto zone = checks_zone_ ? wrong_zone(scenario_, node) : std::nullopt) {
      objections.push_back(*zone);
    }
    if (offers_ != nullptr && !offers_->has_room(node)) {
      objections.push_back({kPlacementStep, "no candidate"});
    }
    if (!nearest || objections.size() < nearest->objections.size()) {
      nearest = {node, std::move(objections)};
    }
  }
  return nearest;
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
