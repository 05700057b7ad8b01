#include "openstack/nova_live/live_cloud.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "openstack/nova/input/read_config.h"
#include "openstack/nova/locations.h"
#include "openstack/nova/weigher.h"
#include "openstack/nova_live/api_records.h"

namespace berth::nova {
namespace {

using namespace std::chrono_literals;

// How often all is compared, for a change that came with no cast or with no new time in its row.
constexpr std::chrono::seconds kSweepInterval = 10s;
// Between a row's time, by its writer's clock, and its commit, by ours.
constexpr std::chrono::seconds kClockSlack = 5s;

}  // namespace

void follow_oldest_release(Config& config, const DatabaseUrls& urls) {
  if (config.states_release) return;
  Databases databases(urls);
  databases.find_cells();
  std::optional<std::int64_t> oldest;
  for (const auto& [uuid, cell] : databases.cells()) {
    try {
      const auto release =
          uuid == kCell0 ? std::nullopt : read_oldest_release(databases.cell(uuid));
      if (release) oldest = std::min(oldest.value_or(*release), *release);
    } catch (const ServerError&) {
      continue;  // The first refresh reports it.
    }
  }
  if (oldest) follow_release(config, *oldest);
}

LiveCloud::LiveCloud(DatabaseUrls urls, Config config, bool every_heartbeat)
    : databases_(std::move(urls)), every_heartbeat_(every_heartbeat), scenario_{std::move(config)} {
  scenario_.nodes_by_uuid = nodes_by_uuid_;
  scenario_.counts_by_host = true;
}

void LiveCloud::refresh() {
  databases_.find_cells();
  if (!aggregates_read_ || Clock::now() > *aggregates_read_ + kSweepInterval) refresh_aggregates();
  const auto is_unmapped = [this](const auto& cell) {
    return !databases_.cells().contains(cell.first);
  };
  if (std::erase_if(progress_, is_unmapped) > 0) {
    remove_nodes([this](const Host& host) { return !progress_.contains(host.cell_uuid); });
  }
  cells_down_.clear();
  for (const auto& [uuid, cell] : databases_.cells()) {
    if (uuid == kCell0) continue;
    try {
      refresh_nodes(uuid, progress_[uuid]);
      refresh_services(uuid, progress_[uuid]);
    } catch (const ServerError& error) {
      cells_down_[uuid] = fmt::format("Cell {} is left out: {}.", cell.name, error.what());
    }
  }
}

void LiveCloud::refresh_aggregates() {
  aggregates_ = read_aggregates(databases_.api());
  aggregates_read_ = Clock::now();
  decltype(metadata_by_host_) by_host;
  for (const Aggregate& aggregate : aggregates_) {
    for (const std::string& host : aggregate.hosts) {
      for (const auto& [key, value] : aggregate.metadata) by_host[host][key].push_back(value);
    }
  }
  if (by_host == metadata_by_host_) return;
  metadata_by_host_ = std::move(by_host);
  for (Host& host : scenario_.hosts) join_aggregates(host);
}

void LiveCloud::join_aggregates(Host& host) const {
  host.metadata.clear();
  const auto found = metadata_by_host_.find(host.host);
  if (found != metadata_by_host_.end()) host.metadata = found->second;
}

void LiveCloud::refresh_nodes(const std::string& cell, Progress& progress) {
  Link& link = databases_.cell(cell);
  const bool sweeps = !progress.swept || Clock::now() > *progress.swept + kSweepInterval;
  Lately next{std::chrono::system_clock::now() - kClockSlack, progress.lately.last_id};
  std::set<std::string> changed;
  absl::flat_hash_set<std::string> present;
  read_node_stamps(link, sweeps ? std::nullopt : std::optional(progress.lately),
                   [&](const NodeStamp& stamp) {
                     next.last_id = std::max(next.last_id, stamp.id);
                     if (digests_[stamp.uuid] != stamp.digest) changed.insert(stamp.uuid);
                     if (sweeps) present.insert(stamp.uuid);
                   });
  if (sweeps) {
    remove_nodes(
        [&](const Host& host) { return host.cell_uuid == cell && !present.contains(host.uuid); });
  }
  read_nodes(
      link, changed, scenario_.config,
      [&](const NodeStamp& stamp, Host host) {
        host.cell_uuid = cell;
        put(std::move(host), progress);
        digests_[stamp.uuid] = stamp.digest;
      },
      [&](const NodeStamp& stamp, std::string_view why) {
        remove_nodes([&](const Host& host) { return host.uuid == stamp.uuid; });
        warnings_.push_back(fmt::format("compute node {} is left out: {}", stamp.uuid, why));
        digests_[stamp.uuid] = stamp.digest;
      });
  progress.lately = next;
  if (!sweeps) return;
  if (weighs_images(scenario_.config)) count_images(cell);
  progress.swept = Clock::now();
}

void LiveCloud::refresh_services(const std::string& cell, Progress& progress) {
  std::map<std::string, Service> services = read_services(
      databases_.cell(cell), every_heartbeat_ ? -1 : scenario_.config.service_down_time);
  const auto set = [&](const std::string& host, const Service& service) {
    for (const HostId node : nodes_of(host)) {
      if (scenario_.host(node).cell_uuid == cell) scenario_.hosts[index(node)].service = service;
    }
  };
  for (const auto& [host, service] : progress.services) set(host, {});
  for (const auto& [host, service] : services) set(host, service);
  progress.services = std::move(services);
}

void LiveCloud::count_images(const std::string& cell) {
  for (Host& host : scenario_.hosts) {
    if (host.cell_uuid == cell) host.image_properties.clear();
  }
  databases_.cell(cell).query(
      "SELECT i.host, SUBSTRING(m.key, 7), m.value, COUNT(*) FROM instances i "
      "JOIN instance_system_metadata m ON m.instance_uuid = i.uuid "
      "WHERE i.deleted = 0 AND m.deleted = 0 AND m.key REGEXP '^image_(hw|os|img)_' "
      "GROUP BY 1, 2, 3",
      {}, 4, [&](Row row) {
        for (const HostId node : nodes_of(row[0])) {
          scenario_.hosts[index(node)].image_properties[{row[1], row[2]}] =
              parse_integer(row[3]).value_or(0);
        }
      });
}

void LiveCloud::put(Host host, const Progress& progress) {
  join_aggregates(host);
  if (const auto known = progress.services.find(host.host); known != progress.services.end()) {
    host.service = known->second;
  }
  const auto [entry, is_new] = nodes_by_uuid_->try_emplace(
      placement::Uuid::parse(host.uuid).value(), host_at(scenario_.hosts.size()));
  if (is_new) {
    nodes_by_host_[host.host].push_back(entry->second);
    scenario_.hosts.push_back(std::move(host));
    return;
  }
  Host& old = scenario_.hosts[index(entry->second)];
  host.image_properties = std::move(old.image_properties);
  // A bare-metal node may pass from one service to another.
  const bool has_moved = old.host != host.host;
  old = std::move(host);
  if (has_moved) index_nodes();
}

void LiveCloud::remove_nodes(const std::function<bool(const Host&)>& has_gone) {
  for (const Host& host : scenario_.hosts) {
    if (has_gone(host)) digests_.erase(host.uuid);
  }
  if (std::erase_if(scenario_.hosts, has_gone) > 0) index_nodes();
}

void LiveCloud::index_nodes() {
  nodes_by_uuid_->clear();
  nodes_by_host_.clear();
  for (std::size_t row = 0; row < scenario_.hosts.size(); ++row) {
    const Host& host = scenario_.hosts[row];
    nodes_by_uuid_->emplace(placement::Uuid::parse(host.uuid).value(), host_at(row));
    nodes_by_host_[host.host].push_back(host_at(row));
  }
}

std::span<const HostId> LiveCloud::nodes_of(const std::string& host) const {
  const auto found = nodes_by_host_.find(host);
  return found == nodes_by_host_.end() ? std::span<const HostId>() : found->second;
}

std::optional<std::string> LiveCloud::pose(RequestSpec spec) {
  group_uuid_ = spec.group_uuid;
  scenario_.request = std::move(spec.request);
  // A server may still move within a cell that is disabled.
  scenario_.closed_cells.clear();
  for (const auto& [uuid, cell] : databases_.cells()) {
    const bool out_of_reach = spec.cell.empty() ? cell.disabled : uuid != spec.cell;
    if (uuid != kCell0 && (out_of_reach || cells_down_.contains(uuid))) {
      scenario_.closed_cells.insert(uuid);
    }
  }
  // Nova has the database look a destination up, which takes it in any case.
  if (std::string& wanted = scenario_.request.destination.host;
      !wanted.empty() && nodes_of(wanted).empty()) {
    for (const Host& host : scenario_.hosts) {
      if (absl::EqualsIgnoreCase(host.host, wanted)) wanted = host.host;
    }
  }
  if (scenario_.request.rebuild) return std::nullopt;
  return apply_prefilters(scenario_.request, scenario_.config, aggregates_);
}

void LiveCloud::find_servers(Trial& trial) {
  Request& request = trial.request();
  // A member stays in its group's table after it is deleted.
  std::set<std::string> leaving;
  if (!group_uuid_.empty()) {
    databases_.api().query(
        "SELECT m.instance_uuid, i.queued_for_delete FROM instance_groups g "
        "JOIN instance_group_member m ON m.group_id = g.id "
        "LEFT JOIN instance_mappings i ON i.instance_uuid = m.instance_uuid WHERE g.uuid = :a",
        {group_uuid_}, 2, [&](Row row) {
          request.group.members.insert(row[0]);
          if (row[1] == "1") leaving.insert(row[0]);
        });
  }
  const std::set<std::string> named = named_servers(request);
  if (named.empty()) return;
  const std::string sql = fmt::format(
      "SELECT uuid, host FROM instances WHERE deleted = 0 AND uuid IN ({})", sql_uuids(named));
  Locations found;
  for (const auto& [cell, progress] : progress_) {
    if (cells_down_.contains(cell)) continue;
    databases_.cell(cell).query(sql, {}, 2, [&](Row row) {
      leaving.erase(row[0]);
      for (const HostId node : nodes_of(row[1])) found[row[0]].insert(node);
    });
  }
  for (const std::string& gone : leaving) request.group.members.erase(gone);
  count_servers(trial, found);
}

}  // namespace berth::nova
