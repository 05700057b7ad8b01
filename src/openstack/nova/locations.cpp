#include "openstack/nova/locations.h"

namespace berth::nova {

std::set<std::string> named_servers(const Request& request) {
  std::set<std::string> named = request.group.members;
  named.insert(request.same_host.begin(), request.same_host.end());
  named.insert(request.different_host.begin(), request.different_host.end());
  return named;
}

std::vector<std::string> unlocated_servers(const Scenario& scenario) {
  std::set<std::string> named = named_servers(scenario.request);
  named.erase(scenario.request.instance_uuid);
  if (named.empty()) return {};
  for (const Host& host : scenario.hosts) {
    for (const std::string& instance : host.instances) named.erase(instance);
  }
  return {named.begin(), named.end()};
}

void count_servers(Trial& trial, const Locations& locations) {
  const Scenario& scenario = trial.scenario();
  const auto count = [&](HostId node, const std::string& server) {
    if (!scenario.host(node).holds(server)) trial.host(node).instances.push_back(server);
  };
  ServerGroup& group = trial.request().group;
  std::map<std::string, std::set<std::string>> by_host;
  for (const auto& [server, nodes] : locations) {
    for (const HostId node : nodes) {
      count(node, server);
      const std::string& host = scenario.host(node).host;
      if (group.members.contains(server)) group.hosts.insert(host);
      if (scenario.counts_by_host) by_host[host].insert(server);
    }
  }
  if (by_host.empty()) return;
  for (std::size_t row = 0; row < scenario.hosts.size(); ++row) {
    const auto held = by_host.find(scenario.hosts[row].host);
    if (held == by_host.end()) continue;
    for (const std::string& server : held->second) count(host_at(row), server);
  }
}

Locations find_claims(const Scenario& scenario, Supply& supply,
                      const std::vector<std::string>& own) {
  const Request& request = scenario.request;
  const std::vector<std::string> unlocated = unlocated_servers(scenario);
  std::set<std::string> sought(unlocated.begin(), unlocated.end());
  const ServerGroup& group = request.group;
  if (group.has_hard_policy()) {
    sought.insert(group.members.begin(), group.members.end());
  }
  sought.erase(request.instance_uuid);
  for (const std::string& server : own) sought.erase(server);
  return supply.claims_of({sought.begin(), sought.end()});
}

}  // namespace berth::nova
