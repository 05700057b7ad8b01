#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "openstack/nova/filter.h"
#include "openstack/nova/scenario.h"
#include "openstack/nova/supply.h"
#include "openstack/placement/cloud/explanation.h"

namespace berth::nova {

// A check that a node fails.
struct Objection {
  std::string_view check;
  std::string comparison;
};

// "ComputeFilter (the service is down)", and so on.
std::string describe(const std::vector<Objection>& objections);

// The enabled filters that refuse the node.
std::vector<Objection> objections_to(const Scenario& scenario, HostId node);
// Whether the filter is enabled or not.
std::optional<Objection> wrong_zone(const Scenario& scenario, HostId node);

// The nodes that are still in the running, in input order, and the steps that took out the others.
class Shortlist {
 public:
  static constexpr std::string_view kPlacementStep = "Placement";

  // Those that `destination`, `ignore_hosts` and a forced host leave. The scenario must outlive it.
  explicit Shortlist(const Scenario& scenario);

  void keep_with_room(const Offers& offers);
  // As in Nova, a forced host skips them all, unless `strict`. Then it must be in its zone too.
  void apply_filters(bool strict);

  const std::vector<HostId>& nodes() const { return nodes_; }
  const std::vector<placement::Step>& steps() const { return steps_; }
  // The nodes that the request names, if it names any.
  std::span<const HostId> named() const;
  // The step that took out the last node.
  std::string_view emptied_by() const;

  struct NearMiss {
    HostId node;
    std::vector<Objection> objections;
  };
  // Of the nodes that the request allows, the one that fails the fewest checks.
  std::optional<NearMiss> nearest_miss() const;
  std::string why_empty() const;

 private:
  void narrow(std::string step, const std::function<bool(HostId)>& keeps);

  const Scenario& scenario_;
  const Offers* offers_ = nullptr;
  bool checks_zone_ = false;
  std::vector<HostId> allowed_;
  std::vector<HostId> nodes_;
  std::vector<placement::Step> steps_;
};

}  // namespace berth::nova
