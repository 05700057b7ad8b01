#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "openstack/nova/scenario.h"
#include "openstack/placement/cloud/query.h"

namespace berth::placement {
class Client;
}

namespace berth::nova {

// The candidates for one server, and the room behind them, so that several can be placed at once.
struct Offers {
  std::vector<std::vector<placement::Allocations>> by_node;
  placement::Allocations free;
  // The limit, if the answer reached it, so that a node without a candidate may yet have room.
  std::optional<std::size_t> cut_at;

  // Says so, with a space in front. Otherwise empty.
  std::string caveat() const;
  bool has_room(HostId node) const { return first_that_fits(node) != nullptr; }
  // nullopt if there is no room.
  std::optional<placement::Allocations> take(HostId node);

 private:
  const placement::Allocations* first_that_fits(HostId node) const;
};

// Why Placement has no candidate.
struct Shortage {
  std::string message;
  // For one node: the consumers that hold a class of which it has too little.
  std::vector<std::string> holders;
};

// Where candidates come from. `only` confines a question to one node.
class Supply {
 public:
  virtual ~Supply() = default;
  virtual Offers offers(const placement::Query& query, std::optional<HostId> only) = 0;
  virtual Shortage shortage(const placement::Query& query, std::optional<HostId> only) = 0;
};

// The servers that the group and the hints name, and that no host is known to hold.
std::vector<std::string> unlocated_servers(const Scenario& scenario);

// A cloud in memory, made of the hosts' own numbers. The scenario must outlive it.
std::unique_ptr<Supply> supply_from_hosts(const Scenario& scenario);

// A Placement service, whose providers are named as the nodes are. A host without numbers gets them
// with the offers, and learns at once which of the unlocated servers it holds. Both must outlive
// it.
std::unique_ptr<Supply> supply_from_service(placement::Client& client, Scenario& scenario);

}  // namespace berth::nova
