#pragma once

#include <optional>
#include <string>
#include <vector>

#include "openstack/nova/shortlist.h"
#include "openstack/nova/supply.h"

namespace berth::nova {

struct ScheduleOptions {
  std::size_t count = 1;
  // Refuse a node that only forcing lets through.
  bool strict = false;
};

struct Server {
  std::string instance_uuid;
  std::optional<HostId> node;
  placement::Allocations allocations;
  // What would have refused a forced node.
  std::vector<Objection> skipped;
  std::optional<Objection> wrong_zone;
};

// All of the servers have a node, or none has.
struct Plan {
  std::vector<Server> servers;
  std::vector<HostId> alternates;
  std::string refusal;
  std::vector<std::string> held_by;
  bool claimed = false;
};

// The query for the request, and the offers that the nodes in the shortlist can make.
struct Candidates {
  Candidates(const Scenario& scenario, const Shortlist& shortlist, Supply& supply);

  placement::Query query;
  Offers offers;
};

// Changes nothing.
Plan decide(const Scenario& scenario, Supply& supply, const ScheduleOptions& options);

// Decides, and writes the allocations of all the servers in one request. If others were quicker, it
// decides again.
Plan decide_and_claim(const Scenario& scenario, Supply& supply, placement::Client& client,
                      const ScheduleOptions& options);

}  // namespace berth::nova
