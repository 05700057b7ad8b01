#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "openstack/nova/ranking.h"
#include "openstack/nova/shortlist.h"
#include "openstack/nova/supply.h"

namespace berth::nova {

struct ScheduleOptions {
  std::size_t count = 1;
  // Refuse a node that only forcing lets through.
  bool strict = false;
  // If `max_placement_results` may have hidden the only valid hosts, ask again without it.
  bool lifts_limit = false;
  // The servers' own, in place of `count`. Without them, they follow from the request's.
  std::vector<std::string> instance_uuids;
};

struct Choice {
  HostId node;
  Offer offer;
};

struct Server {
  std::string instance_uuid;
  std::optional<HostId> node;
  Offer offer;
  // What would have refused a forced node.
  std::vector<Objection> skipped;
  std::optional<Objection> wrong_zone;
};

// All of the servers have a node, or none has.
struct Plan {
  std::vector<Server> servers;
  // By cell: a server can fall back only on a node of its own.
  std::map<std::string, std::vector<Choice>> alternates;
  std::string refusal;
  std::vector<std::string> held_by;
  bool claimed = false;

  // How the choice was made.
  placement::Query query;
  std::vector<placement::Step> steps;
  std::vector<Ranking::Place> best;          // For the first server.
  std::vector<Shortlist::NearMiss> refused;  // The nearest, if the first server found no node.
  // The step that left no node. Unlike the refusal, it names no host and no other server.
  std::string last_step;

  std::span<const Choice> alternates_of(const Scenario& scenario, const Server& server) const;
  // Takes back every choice.
  void refuse(std::string_view step, std::string reason);
};

// The query for the request, and the offers that the nodes in the shortlist can make.
struct Candidates {
  Candidates(const Scenario& scenario, const Shortlist& shortlist, Supply& supply,
             bool limited = true);

  placement::Query query;
  Offers offers;
};

std::vector<std::string> instance_uuids(const Request& request, const ScheduleOptions& options);

// Claims nothing, and leaves the scenario as it was. `on_offers` may change the hosts' numbers
// before they are filtered and weighed.
Plan decide(Scenario& scenario, Supply& supply, const ScheduleOptions& options,
            const std::function<void(const Offers&)>& on_offers = {});

// Why Placement offers no node, or not this one, with what Nova has added to the request.
Shortage shortage_of(const Scenario& scenario, Supply& supply, const placement::Query& query,
                     std::optional<HostId> only);

}  // namespace berth::nova
