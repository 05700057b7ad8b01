#include "openstack/nova/input/read_host.h"

#include <algorithm>
#include <cctype>

#include "openstack/common/words.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {
namespace {

// What the hypervisors API calls them. Nova's own names win.
void read_api_numbers(const Record& record, Host& host) {
  host.vcpus_total = count_of(record["vcpus"]);
  host.total_usable_ram_mb = count_of(record.first({"total_usable_ram_mb", "memory_mb"}));
  host.free_ram_mb = host.total_usable_ram_mb - count_of(record["memory_mb_used"]);
  host.total_usable_disk_gb = count_of(record.first({"total_usable_disk_gb", "local_gb"}));
  const std::int64_t free_gb = count_of(
      record["free_disk_gb"], host.total_usable_disk_gb - count_of(record["local_gb_used"]));
  host.free_disk_mb =
      std::min(free_gb, count_of(record["disk_available_least"], free_gb)) * kMbPerGb;
  host.num_instances = count_of(record["running_vms"], std::ssize(host.instances));
  host.num_io_ops = count_of(record["current_workload"]);
}

// Ironic's `baremetal.gold` is Placement's CUSTOM_BAREMETAL_GOLD.
Symbol custom_class(std::string_view name) {
  std::string converted = name.starts_with("CUSTOM_") ? "" : "CUSTOM_";
  bool in_gap = false;
  for (const unsigned char c : name) {
    const bool gap = std::isalnum(c) == 0;
    if (!gap || !in_gap) converted += gap ? '_' : static_cast<char>(std::toupper(c));
    in_gap = gap;
  }
  return Symbol(converted);
}

Stock read_provider(const Record& record) {
  Stock stock{placement::read_inventories(record["inventories"]),
              placement::read_resources(record["usages"]), placement::read_names(record["traits"])};
  for (const Value child : record["children"].items()) {
    const Record below(child);
    below.allow_only({"name", "inventories", "usages", "traits", "children"});
    stock.children.push_back(read_provider(below));
  }
  return stock;
}

}  // namespace

Service read_service(const Record& record) {
  const auto says = [&](std::string_view key, std::string_view word) {
    return openstack::lower_case(text_of(record[key])) == word;
  };
  return {.disabled = record["disabled"].boolean() || says("status", "disabled"),
          .forced_down = record["forced_down"].boolean(),
          .seconds_since_heartbeat = count_of(record["seconds_since_heartbeat"]),
          .reported_down = says("state", "down")};
}

Host read_host(const Record& record) {
  const Value service = record["service"];
  Host host{
      .host = text_of(record.first({"host", "service_host"})),
      .hypervisor_hostname = text_of(record.first({"hypervisor_hostname", "host"})),
      .service = read_service(service ? Record(service) : record),
      .hypervisor_type = text_of(record["hypervisor_type"]),
      .instances = texts_of(record["instances"]),
      .stats = Datum::from(record["stats"]),
  };
  if (host.hypervisor_hostname.empty()) record.fail("hypervisor_hostname is missing");
  if (host.host.empty()) host.host = text_of(service["host"]);
  for (const Value triple : record["supported_instances"].items()) {
    host.supported_instances.push_back(texts_of(triple));
  }
  read_api_numbers(record, host);
  for (const auto& [name, member] : kHostCounts)
    host.*member = count_of(record[name], host.*member);
  for (const auto& [name, member] : kHostRatios) host.*member = real_of(record[name], 0);
  for (const char* key : {"cpu_info", "host_ip", "uuid"}) {
    if (record.has(key)) host.others.push_back({key, Datum::from(record[key])});
  }
  return host;
}

Stock read_stock(const Record& record, const Host& host) {
  Stock stock = read_provider(record);
  // A bare-metal node is one unit of its class, and any server on it takes that.
  if (const Value name = record["resource_class"]) {
    const Symbol converted = custom_class(name.string());
    stock.inventories.try_emplace(converted, placement::Inventory{.total = 1, .max_unit = 1});
    if (host.num_instances > 0 || !host.instances.empty()) stock.used.try_emplace(converted, 1);
  }
  return stock;
}

}  // namespace berth::nova
