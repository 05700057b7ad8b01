#include "openstack/nova_live/compute_nodes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/input/nova_objects.h"
#include "openstack/nova/input/read_host.h"

namespace berth::nova {
namespace {

constexpr std::string_view kNodeColumns[] = {"host",
                                             "hypervisor_hostname",
                                             "hypervisor_type",
                                             "hypervisor_version",
                                             "host_ip",
                                             "vcpus",
                                             "vcpus_used",
                                             "memory_mb",
                                             "free_ram_mb",
                                             "local_gb",
                                             "free_disk_gb",
                                             "disk_available_least",
                                             "cpu_allocation_ratio",
                                             "ram_allocation_ratio",
                                             "disk_allocation_ratio",
                                             "stats",
                                             "cpu_info",
                                             "supported_instances",
                                             "numa_topology",
                                             "pci_stats",
                                             "metrics"};
constexpr std::size_t kStampColumns = 3;

// The stamp of each node that counts and, if `whole`, its columns. A condition may follow.
std::string select_nodes(bool whole) {
  std::string columns;
  for (const std::string_view name : kNodeColumns) columns += fmt::format(", n.{}", name);
  return fmt::format(
      "SELECT n.uuid, MD5(CONCAT_WS('|'{}, n.disk_available_least IS NULL)), n.id{} "
      "FROM compute_nodes n JOIN services s ON s.host = n.host "
      "WHERE n.deleted = 0 AND n.free_disk_gb IS NOT NULL AND n.uuid IS NOT NULL "
      "AND s.deleted = 0 AND s.binary = 'nova-compute'",
      columns, whole ? columns : "");
}

NodeStamp stamp_in(Row row) { return {row[0], row[1], parse_integer(row[2]).value_or(0)}; }

class NodeRow {
 public:
  NodeRow(Row row, JsonParser& parser) : row_(row), parser_(parser) {}

  const std::string& text(std::string_view column) const {
    const auto* const found = std::ranges::find(kNodeColumns, column);
    return row_[kStampColumns + static_cast<std::size_t>(found - std::begin(kNodeColumns))];
  }
  std::int64_t count(std::string_view column, std::int64_t absent = 0) const {
    return parse_integer(text(column)).value_or(absent);
  }
  double ratio(std::string_view column) const {
    return openstack::parse_real(text(column)).value_or(0);
  }
  template <typename Read>
  auto json(std::string_view column, Read read) const try {
    return read(text(column).empty() ? Value() : parser_.parse(text(column)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", column, error.what()));
  }

 private:
  Row row_;
  JsonParser& parser_;
};

Host host_in(const NodeRow& row, const Config& config) {
  Host host;
  host.host = row.text("host");
  host.hypervisor_hostname = row.text("hypervisor_hostname");
  host.hypervisor_type = row.text("hypervisor_type");
  host.hypervisor_version = row.count("hypervisor_version");
  host.host_ip = row.text("host_ip");
  host.vcpus_total = row.count("vcpus");
  host.vcpus_used = row.count("vcpus_used");
  host.total_usable_ram_mb = row.count("memory_mb");
  host.free_ram_mb = row.count("free_ram_mb");
  host.total_usable_disk_gb = row.count("local_gb");
  host.free_disk_mb =
      std::min(row.count("free_disk_gb"), row.count("disk_available_least", INT32_MAX)) * kMbPerGb;
  for (const auto& [column, member] : kHostRatios) host.*member = row.ratio(column);
  fill_ratios(host, config);
  try {
    host.cpu_info = row.json("cpu_info", Datum::from);
  } catch (const InputError&) {
    // Not every driver writes JSON there.
    host.cpu_info = Datum(row.text("cpu_info"));
  }

  row.json("stats", [&](Value stats) {
    host.num_instances = count_of(stats["num_instances"]);
    host.num_io_ops = count_of(stats["io_workload"]);
    host.failed_builds = count_of(stats["failed_builds"]);
    // Nova's object makes a text of each.
    Datum::Mapping texts;
    for (const auto& [key, value] : stats.members()) {
      texts.push_back({std::string(key), value ? Datum(Datum::from(value).str()) : Datum()});
    }
    host.stats = Datum(std::move(texts));
  });
  row.json("supported_instances", [&](Value triples) {
    for (const Value triple : triples.items()) host.supported_instances.push_back(texts_of(triple));
  });
  host.numa_cells = row.json("numa_topology", read_numa_cells);
  host.pci_pools = row.json("pci_stats", read_pci_pools);
  host.metrics = row.json("metrics", read_metrics);
  return host;
}

}  // namespace

void read_node_stamps(Link& cell, const std::optional<Lately>& only,
                      const std::function<void(const NodeStamp&)>& visit) {
  static const std::string all = select_nodes(false);
  const auto each = [&](Row row) { visit(stamp_in(row)); };
  if (!only) return cell.query(all, {}, kStampColumns, each);
  cell.query(all + " AND (COALESCE(n.updated_at, n.created_at) >= :a OR n.id > :b)",
             {sql_time(only->since), std::to_string(only->last_id)}, kStampColumns, each);
}

void read_nodes(Link& cell, const std::set<std::string>& uuids, const Config& config,
                const std::function<void(const NodeStamp&, Host)>& visit,
                const std::function<void(const NodeStamp&, std::string_view why)>& reject) {
  if (uuids.empty()) return;
  JsonParser parser;
  const std::string sql =
      fmt::format("{} AND n.uuid IN ({}) ORDER BY n.id", select_nodes(true), sql_uuids(uuids));
  cell.query(sql, {}, kStampColumns + std::size(kNodeColumns), [&](Row row) {
    try {
      Host host = host_in(NodeRow(row, parser), config);
      host.uuid = row[0];
      visit(stamp_in(row), std::move(host));
    } catch (const InputError& error) {
      reject(stamp_in(row), error.what());
    }
  });
}

std::map<std::string, Service> read_services(Link& cell, std::int64_t silent_for) {
  std::map<std::string, Service> services;
  cell.query(
      "SELECT * FROM (SELECT host, disabled, forced_down, "
      "ABS(TIMESTAMPDIFF(SECOND, COALESCE(last_seen_up, created_at, '1970-01-01'), :a)) AS silence "
      "FROM services s WHERE deleted = 0 AND s.binary = 'nova-compute') AS listed "
      "WHERE disabled OR forced_down OR silence > :b",
      {sql_time(std::chrono::system_clock::now()), std::to_string(silent_for)}, 4, [&](Row row) {
        services[row[0]] = {row[1] == "1", row[2] == "1", parse_integer(row[3]).value_or(0)};
      });
  return services;
}

std::optional<std::int64_t> read_oldest_release(Link& cell) {
  // The service version that each release ended with. 27 to 29 share theirs.
  constexpr std::pair<std::int64_t, std::int64_t> kReleases[] = {{66, 29}, {67, 30}, {68, 31},
                                                                 {70, 32}, {72, 33}, {73, 34}};
  const std::optional<std::int64_t> version = parse_integer(
      cell.first_row("SELECT MIN(version) FROM services s WHERE deleted = 0 AND NOT forced_down "
                     "AND s.binary = 'nova-compute'",
                     {}, 1)
          .value()[0]);
  if (!version) return std::nullopt;
  std::int64_t release = kOldestRelease;
  for (const auto& [last_version, number] : kReleases) {
    if (*version >= last_version) release = number;
  }
  return release;
}

}  // namespace berth::nova
