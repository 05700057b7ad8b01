#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "openstack/nova/config.h"
#include "openstack/nova/host.h"
#include "openstack/nova/request.h"
#include "openstack/placement/cloud/records.h"

namespace berth::nova {

// What the input says that Placement would know of a provider, beyond a host's own numbers.
struct Stock {
  placement::Inventories inventories;
  placement::Resources used;
  std::set<Symbol> traits;
  std::vector<Stock> children;
  std::set<placement::Uuid> aggregates;
};

using NodesByUuid = absl::flat_hash_map<placement::Uuid, HostId>;

// One request, and the cloud that it is put to. A HostId is a position in `hosts`.
struct Scenario {
  Config config;
  std::vector<Host> hosts;
  std::vector<Stock> stocks;  // One for each host.
  Request request;

  // The rest is known only of a live cloud.
  // The hosts by the UUIDs of their providers. Without it, providers are found by name.
  std::shared_ptr<const NodesByUuid> nodes_by_uuid;
  // The cells that are disabled, down, or out of the request's reach.
  std::set<std::string> closed_cells;
  // As in Nova, a server counts on every node of its host.
  bool counts_by_host = false;

  const Host& host(HostId id) const { return hosts[index(id)]; }
};

// Changes to a scenario's request, and to the hosts that are asked for, which end when this does.
// Trials nest.
class Trial {
 public:
  explicit Trial(Scenario& scenario) : scenario_(scenario), request_(scenario.request) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    scenario_.request = std::move(request_);
    for (auto& [node, host] : hosts_) scenario_.hosts[index(node)] = std::move(host);
  }

  const Scenario& scenario() const { return scenario_; }
  Request& request() { return scenario_.request; }
  Host& host(HostId node) {
    hosts_.try_emplace(node, scenario_.host(node));
    return scenario_.hosts[index(node)];
  }

 private:
  Scenario& scenario_;
  Request request_;
  std::map<HostId, Host> hosts_;
};

}  // namespace berth::nova
