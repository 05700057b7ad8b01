#include "openstack/nova_live/api_records.h"

#include "base/text.h"

namespace berth::nova {

std::vector<Aggregate> read_aggregates(Link& api) {
  std::vector<Aggregate> aggregates;
  std::map<std::string, std::size_t> by_id;
  api.query("SELECT id, uuid, name FROM aggregates ORDER BY id", {}, 3, [&](Row row) {
    by_id[row[0]] = aggregates.size();
    aggregates.push_back({openstack::Uuid::parse(row[1]).value_or(openstack::Uuid()), row[2]});
  });
  // An aggregate that is made between the queries is left for the next time.
  api.query("SELECT aggregate_id, host FROM aggregate_hosts", {}, 2, [&](Row row) {
    if (by_id.contains(row[0])) aggregates[by_id[row[0]]].hosts.push_back(row[1]);
  });
  api.query("SELECT aggregate_id, `key`, value FROM aggregate_metadata", {}, 3, [&](Row row) {
    if (by_id.contains(row[0])) aggregates[by_id[row[0]]].metadata[row[1]] = row[2];
  });
  return aggregates;
}

std::optional<Flavor> find_flavor(Link& api, const std::string& name) {
  const auto row = api.first_row(
      "SELECT id, flavorid, name, vcpus, memory_mb, root_gb, ephemeral_gb, swap FROM flavors "
      "WHERE :a IN (name, flavorid) ORDER BY name = :b DESC",
      {name, name}, 8);
  if (!row) return std::nullopt;
  const auto size = [&](std::size_t column) { return parse_integer((*row)[column]).value_or(0); };
  Flavor flavor{(*row)[1], (*row)[2], size(3), size(4), size(5), size(6), size(7)};
  api.query("SELECT `key`, value FROM flavor_extra_specs WHERE flavor_id = :a", {(*row)[0]}, 2,
            [&](Row spec) { flavor.extra_specs[spec[0]] = spec[1]; });
  return flavor;
}

std::optional<std::string> find_request_spec(Link& api, const std::string& server) {
  const auto row =
      api.first_row("SELECT spec FROM request_specs WHERE instance_uuid = :a", {server}, 1);
  return row ? std::optional(row->front()) : std::nullopt;
}

bool ServerState::may_await_host() const {
  return unscheduled || task == "resize_prep" || task == "migrating" || task == "rebuilding" ||
         task == "unshelving";
}

bool ServerState::has_failed() const {
  return state == "deleted" || state == "error" || state == "shelved_offloaded" ||
         last_migration == "error" || last_migration == "failed";
}

std::optional<ServerState> find_server(Databases& databases, const std::string& server) {
  const auto mapping = databases.api().first_row(
      "SELECT b.id, c.uuid FROM instance_mappings m "
      "LEFT JOIN build_requests b ON b.instance_uuid = m.instance_uuid "
      "LEFT JOIN cell_mappings c ON c.id = m.cell_id WHERE m.instance_uuid = :a",
      {server}, 2);
  if (!mapping) return std::nullopt;
  const std::string& build_request = (*mapping)[0];
  const std::string& cell = (*mapping)[1];
  if (!build_request.empty()) return ServerState{.unscheduled = true, .state = "building"};
  if (cell.empty()) return ServerState{};
  const auto row = databases.cell(cell).first_row(
      "SELECT vm_state, task_state, node, "
      "(SELECT dest_node FROM migrations WHERE instance_uuid = i.uuid ORDER BY id DESC LIMIT 1), "
      "(SELECT status FROM migrations WHERE instance_uuid = i.uuid ORDER BY id DESC LIMIT 1), "
      "(SELECT message FROM instance_faults WHERE instance_uuid = i.uuid ORDER BY id DESC LIMIT 1) "
      "FROM instances i WHERE uuid = :a AND deleted = 0",
      {server}, 6);
  if (!row) return ServerState{};
  return ServerState{false, (*row)[0], (*row)[1], (*row)[2], (*row)[3], (*row)[4], (*row)[5]};
}

}  // namespace berth::nova
