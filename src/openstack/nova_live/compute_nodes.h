#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "openstack/nova/config.h"
#include "openstack/nova/host.h"
#include "openstack/nova_live/databases.h"

// A cell's `compute_nodes` and `services`. As in Nova, a node counts only if it has a service and
// has reported its use.
namespace berth::nova {

// A node as it stood. The digest changes with anything that a Host is made of.
struct NodeStamp {
  const std::string& uuid;
  const std::string& digest;
  std::int64_t id;
};

// The nodes that have been written since a time, or have a later id.
struct Lately {
  std::chrono::system_clock::time_point since;
  std::int64_t last_id = 0;
};

void read_node_stamps(Link& cell, const std::optional<Lately>& only,
                      const std::function<void(const NodeStamp&)>& visit);

// Gives each of these nodes, without its service and aggregates, or says why it cannot be read.
void read_nodes(Link& cell, const std::set<std::string>& uuids, const Config& config,
                const std::function<void(const NodeStamp&, Host)>& visit,
                const std::function<void(const NodeStamp&, std::string_view why)>& reject);

// By host: the services that are disabled, forced down, or silent for more than so many seconds.
std::map<std::string, Service> read_services(Link& cell, std::int64_t silent_for);

// The release of Nova that the oldest compute service belongs to. nullopt if there is none.
std::optional<std::int64_t> read_oldest_release(Link& cell);

}  // namespace berth::nova
