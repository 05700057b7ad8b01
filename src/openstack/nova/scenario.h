#pragma once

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
};

// One request, and the cloud that it is put to. A HostId is a position in `hosts`.
struct Scenario {
  Config config;
  std::vector<Host> hosts;
  std::vector<Stock> stocks;  // One for each host.
  Request request;

  const Host& host(HostId id) const { return hosts[index(id)]; }
};

}  // namespace berth::nova
