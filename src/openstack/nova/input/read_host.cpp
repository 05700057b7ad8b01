#include "openstack/nova/input/read_host.h"

#include <fmt/core.h>

#include <algorithm>

#include "openstack/common/words.h"
#include "openstack/nova/image.h"
#include "openstack/nova/input/nova_objects.h"
#include "openstack/nova/placement_request.h"
#include "openstack/placement/cloud/names.h"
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

// No flavor can ask for a name in lower case, so a usage of `vcpu` would leave the host empty.
void note_misspelt(const Record& record, std::set<std::string>& unread) {
  constexpr std::string_view kFields[] = {"total",    "reserved",  "min_unit",
                                          "max_unit", "step_size", "allocation_ratio"};
  const auto check_name = [&](std::string_view list, std::string_view name) {
    if (!placement::is_well_formed(name)) unread.insert(fmt::format("{}.{}", list, name));
  };
  for (const auto& [name, inventory] : record["inventories"].members()) {
    check_name("inventories", name);
    for (const auto& [field, value] : inventory.members()) {
      if (std::ranges::count(kFields, field) > 0) continue;
      unread.insert(fmt::format("inventories.{}.{}", name, field));
    }
  }
  for (const auto& [name, amount] : record["usages"].members()) check_name("usages", name);
  for (const Value trait : record["traits"].items()) check_name("traits", trait.string());
}

Stock read_provider(const Record& record, std::set<std::string>& unread) {
  Stock stock{placement::read_inventories(record["inventories"]),
              placement::read_resources(record["usages"]), placement::read_names(record["traits"])};
  note_misspelt(record, unread);
  for (const Value child : record["children"].items()) {
    const Record below(child);
    below.allow_only({"name", "inventories", "usages", "traits", "children"});
    stock.children.push_back(read_provider(below, unread));
  }
  return stock;
}

// As nova-compute would report of its cells.
void add_cells(Stock& stock, const std::vector<NumaCell>& cells) {
  Amount total = 0;
  Amount free = 0;
  for (const NumaCell& cell : cells) {
    // The old `vcpu_pin_set` is reported as VCPU.
    if (cell.has_one_cpu_set) continue;
    total += cell.dedicated_cpus;
    free += cell.dedicated_cpus_free;
  }
  if (total > 0) {
    stock.inventories.try_emplace(Symbol("PCPU"),
                                  placement::Inventory{.total = total, .max_unit = total});
    if (free < total) stock.used.try_emplace(Symbol("PCPU"), total - free);
  }
  if (has_hyperthreads(cells)) stock.traits.emplace("HW_CPU_HYPERTHREADING");
  if (!cells.empty()) stock.traits.emplace("COMPUTE_SOCKET_PCI_NUMA_AFFINITY");
}

}  // namespace

Service read_service(const Record& record, const Service& known) {
  const auto says = [&](std::string_view key, std::string_view word) {
    return openstack::lower_case(text_of(record[key])) == word;
  };
  const bool has_disabled_status = says("status", "disabled");
  return {.disabled = record["disabled"].boolean() || has_disabled_status || known.disabled,
          .forced_down = record["forced_down"].boolean() || known.forced_down,
          .seconds_since_heartbeat =
              count_of(record["seconds_since_heartbeat"], known.seconds_since_heartbeat),
          .reported_down = says("state", "down") || known.reported_down};
}

Host read_host(const Record& record, std::set<std::string>& unread) {
  const Record service(record["service"]);
  const std::string service_host = text_of(service["host"]);
  Host host{
      .host = text_of(record.first({"host", "service_host"})),
      .hypervisor_hostname = text_of(record.first({"hypervisor_hostname", "host"})),
      // The hypervisors API has `status` and `state` beside `service`, and not in it.
      .service = read_service(service, read_service(record)),
      .uuid = text_of(record["uuid"]),
      .cell_uuid = text_of(record["cell_uuid"]),
      .host_ip = text_of(record["host_ip"]),
      .hypervisor_type = text_of(record["hypervisor_type"]),
      .instances = texts_of(record["instances"]),
      .numa_cells = read_numa_cells(record["numa_topology"]),
      .pci_pools = read_pci_pools(record["pci_stats"]),
      .metrics = read_metrics(record["metrics"]),
      .stats = Datum::from(record["stats"]),
  };
  if (host.hypervisor_hostname.empty()) record.fail("hypervisor_hostname is missing");
  if (host.host.empty()) host.host = service_host;
  if (!service.has("id")) {
    for (const std::string& key : service.unread()) unread.insert("service." + key);
  }
  for (const Value triple : record["supported_instances"].items()) {
    host.supported_instances.push_back(texts_of(triple));
  }
  for (const Value server : record["servers"].items()) {
    host.instances.push_back(text_of(server.require("uuid")));
  }
  read_api_numbers(record, host);
  for (const auto& [name, member] : kHostCounts) {
    host.*member = count_of(record[name], host.*member);
  }
  for (const auto& [name, member] : kHostRatios) host.*member = real_of(record[name], 0);
  host.cpu_info = Datum::from(record["cpu_info"]);
  for (const Value image : record["instance_images"].items()) {
    for (const auto& property : known_image_properties(properties_of(image))) {
      ++host.image_properties[property];
    }
  }
  return host;
}

void fill_ratios(Host& host, const Config& config) {
  const auto fill = [](double& ratio, double set, double initial) {
    if (ratio == 0) ratio = set != 0 ? set : initial;
  };
  fill(host.cpu_allocation_ratio, config.cpu_allocation_ratio, config.initial_cpu_allocation_ratio);
  fill(host.ram_allocation_ratio, config.ram_allocation_ratio, config.initial_ram_allocation_ratio);
  fill(host.disk_allocation_ratio, config.disk_allocation_ratio,
       config.initial_disk_allocation_ratio);
}

Stock read_stock(const Record& record, const Host& host, std::set<std::string>& unread) {
  Stock stock = read_provider(record, unread);
  if (!record.has("traits") || !record.has("inventories")) add_cells(stock, host.numa_cells);
  // A bare-metal node is one unit of its class, and any server on it takes that.
  if (const Value name = record["resource_class"]) {
    const Symbol converted = custom_class(name.string());
    stock.inventories.try_emplace(converted, placement::Inventory{.total = 1, .max_unit = 1});
    if (host.num_instances > 0 || !host.instances.empty()) stock.used.try_emplace(converted, 1);
  }
  return stock;
}

}  // namespace berth::nova
