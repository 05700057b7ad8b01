#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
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

// A check cannot be made of some node. Unlike the step, the message may quote that node's values.
class CheckError : public InputError {
 public:
  CheckError(std::string_view its_step, const InputError& cause)
      : InputError(cause), step(its_step) {}

  std::string_view step;
};

// "ComputeFilter (the service is down)", and so on.
std::string describe(const std::vector<Objection>& objections);

// Whether the request forces its host, and so skips the filters. A rebuild names its host in the
// same way, but does not.
bool is_forced(const Scenario& scenario);

std::optional<Objection> objection_of(const Filter& filter, const Scenario& scenario, HostId node);
// The enabled filters that refuse the node.
std::vector<Objection> objections_to(const Scenario& scenario, HostId node);
// The objection of AvailabilityZoneFilter, even if that filter is not enabled.
std::optional<Objection> wrong_zone(const Scenario& scenario, HostId node);

// The nodes that are still in the running, in input order, and the steps that took out the others.
class Shortlist {
 public:
  static constexpr std::string_view kPlacementStep = "Placement";

  // Those that the cells, `destination`, `ignore_hosts` and a forced host leave. The scenario must
  // outlive it.
  explicit Shortlist(const Scenario& scenario);

  void keep_with_room(const Offers& offers);
  // As in Nova, a forced host skips them all, unless `strict`. Then it must be in its zone too.
  void apply_filters(bool strict);

  const std::vector<HostId>& nodes() const { return nodes_; }
  const std::vector<placement::Step>& steps() const { return steps_; }
  // The nodes that the request names, if it names any.
  std::span<const HostId> named() const;
  // The step that took out the last node. It names no host. Empty if there was no node to begin
  // with.
  std::string_view last_step() const { return last_step_; }

  struct NearMiss {
    HostId node;
    std::vector<Objection> objections;
  };
  // Of the nodes that the request allows, those that fail the fewest checks, the nearest first.
  std::vector<NearMiss> nearest_misses(std::size_t most) const;
  std::optional<NearMiss> nearest_miss() const;
  std::string why_empty() const;

 private:
  // As last_step(), but with the host that the request names.
  std::string_view emptied_by() const;
  void narrow(std::string_view step, const std::function<bool(HostId)>& keeps,
              const Target& target = {});

  const Scenario& scenario_;
  const Offers* offers_ = nullptr;
  bool checks_zone_ = false;
  std::vector<HostId> allowed_;
  std::vector<HostId> nodes_;
  std::vector<placement::Step> steps_;
  std::string_view last_step_;
};

}  // namespace berth::nova
