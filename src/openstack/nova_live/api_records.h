#pragma once

#include <optional>
#include <string>
#include <vector>

#include "openstack/nova/prefilters.h"
#include "openstack/nova_live/databases.h"

// What Nova's databases say of aggregates, flavors and servers.
namespace berth::nova {

std::vector<Aggregate> read_aggregates(Link& api);
// By its name, or else its id.
std::optional<Flavor> find_flavor(Link& api, const std::string& name);
// The RequestSpec that Nova keeps for a server, as JSON.
std::optional<std::string> find_request_spec(Link& api, const std::string& server);

struct ServerState {
  // Whether Nova may still be waiting to hear of a host for it.
  bool may_await_host() const;
  // A build has no task for a while, before nova-compute has recorded its node.
  bool is_busy() const { return state == "building" || !task.empty(); }
  // Whether its last migration has failed, or it is deleted, in error or offloaded.
  bool has_failed() const;
  bool has_reached(const std::string& name) const { return node == name || last_target == name; }

  bool unscheduled = false;  // It is only a request yet, in no cell.
  std::string state = "deleted";
  std::string task;
  std::string node;
  std::string last_target;     // The node that its latest migration went to.
  std::string last_migration;  // And the status of that.
  std::string fault;
};

// nullopt if Nova has never heard of it.
std::optional<ServerState> find_server(Databases& databases, const std::string& server);

}  // namespace berth::nova
