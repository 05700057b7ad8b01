#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "openstack/nova/offers.h"
#include "openstack/nova/scenario.h"
#include "openstack/placement/cloud/query.h"

namespace berth::placement {
class Client;
class Cloud;
}  // namespace berth::placement

namespace berth::nova {

// Why Placement has no candidate.
struct Shortage {
  std::string message;
  // For one node: the consumers that hold a class of which it has too little.
  std::vector<std::string> holders;
};

// The nodes on which each server is, or has a claim.
using Locations = std::map<std::string, std::set<HostId>>;

// Where candidates come from. `only` confines a question to one node.
class Supply {
 public:
  virtual ~Supply() = default;
  virtual Offers offers(const placement::Query& query, std::optional<HostId> only) = 0;
  virtual Shortage shortage(const placement::Query& query, std::optional<HostId> only) = 0;
  // Where these servers have allocations now.
  virtual Locations claims_of(const std::vector<std::string>& /*servers*/) { return {}; }
};

// A cloud in memory, made of the hosts' own numbers. The scenario must outlive it.
std::unique_ptr<Supply> supply_from_hosts(const Scenario& scenario);

// A Placement service. Where its providers are found by name, a host without numbers gets them with
// the offers. Both must outlive it.
std::unique_ptr<Supply> supply_from_service(placement::Client& client, Scenario& scenario);

// The node whose tree holds the provider.
std::optional<HostId> node_above(placement::Client& client, const NodesByUuid& nodes,
                                 const placement::Uuid& provider);

// The two supplies share the rest.

// The cloud holds just the one node's tree.
Shortage shortage_in_tree(const placement::Cloud& cloud, const placement::Query& query,
                          const placement::Uuid& root);
// Many like devices give more candidates than anyone could list. berth's search lets the trees take
// turns, so this limit leaves each node some.
placement::Query bounded(placement::Query query, std::size_t nodes);

}  // namespace berth::nova
