#pragma once

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "openstack/nova/prefilters.h"
#include "openstack/nova/scenario.h"
#include "openstack/nova_live/compute_nodes.h"
#include "openstack/nova_live/request_spec.h"

namespace berth::nova {

// Unless the options name a release of Nova, they take that of the oldest compute service.
void follow_oldest_release(Config& config, const DatabaseUrls& urls);

// A running Nova's hosts as a scenario, for one thread at a time. Each refresh asks the databases
// only for what has changed.
class LiveCloud {
 public:
  // With `every_heartbeat`, it reads the age of each service's heartbeat. Otherwise one that is
  // fresh enough counts as 0, which leaves little to read.
  LiveCloud(DatabaseUrls urls, Config config, bool every_heartbeat);

  Scenario& scenario() { return scenario_; }
  Databases& databases() { return databases_; }

  // A cell that does not answer is left out. Throws ServerError if the API's database does not.
  void refresh();
  // The next refresh reads them, however fresh they are.
  void forget_aggregates() { aggregates_read_.reset(); }
  // By UUID, each with a sentence that says why.
  const std::map<std::string, std::string>& cells_down() const { return cells_down_; }
  // Nodes that have been left out since the last call, each with the reason.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  // Makes it the scenario's request, as the prefilters leave it. Returns why no host can do, if
  // they say so.
  std::optional<std::string> pose(RequestSpec spec);
  // Adds the group's present members to the request, and counts the servers that it names on their
  // hosts. No other server is on any host's list.
  void find_servers(Trial& trial);

 private:
  using Clock = std::chrono::steady_clock;

  struct Progress {
    Lately lately;
    std::optional<Clock::time_point> swept;
    std::map<std::string, Service> services;
  };

  void refresh_aggregates();
  void join_aggregates(Host& host) const;
  void refresh_nodes(const std::string& cell, Progress& progress);
  void refresh_services(const std::string& cell, Progress& progress);
  void count_images(const std::string& cell);
  void put(Host host, const Progress& progress);
  void remove_nodes(const std::function<bool(const Host&)>& has_gone);
  void index_nodes();
  std::span<const HostId> nodes_of(const std::string& host) const;

  Databases databases_;
  const bool every_heartbeat_;
  Scenario scenario_;
  std::string group_uuid_;

  std::map<std::string, Progress> progress_;  // By cell.
  std::map<std::string, std::string> cells_down_;
  std::vector<std::string> warnings_;
  // By node, of those that could not be read too.
  absl::flat_hash_map<std::string, std::string> digests_;
  const std::shared_ptr<NodesByUuid> nodes_by_uuid_ = std::make_shared<NodesByUuid>();
  absl::flat_hash_map<std::string, std::vector<HostId>> nodes_by_host_;

  std::vector<Aggregate> aggregates_;
  absl::flat_hash_map<std::string, decltype(Host::metadata)> metadata_by_host_;
  std::optional<Clock::time_point> aggregates_read_;
};

}  // namespace berth::nova
