#include "openstack/nova/input/input.h"

#include <algorithm>

#include "base/text.h"
#include "document/stream.h"
#include "openstack/nova/filter.h"
#include "openstack/nova/hardware/guest.h"
#include "openstack/nova/input/read_config.h"
#include "openstack/nova/input/read_host.h"
#include "openstack/nova/input/read_request.h"
#include "openstack/nova/prefilters.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {
namespace {

// So that a host may be called `010`, and an extra spec be `1.10` or `no`.
bool holds_text(std::string_view outer_key, std::string_view key) {
  static const std::set<std::string_view> mappings{"extra_specs", "metadata", "properties",
                                                   "image",       "tags",     "instance_images"};
  static const std::set<std::string_view> keys{"name",
                                               "host",
                                               "hosts",
                                               "hypervisor_hostname",
                                               "ignore_hosts",
                                               "isolated_hosts",
                                               "flavor",
                                               "flavorid",
                                               "id",
                                               "zone",
                                               "availability_zone",
                                               "default_availability_zone",
                                               "default_schedule_zone",
                                               "project_id",
                                               "user_id",
                                               "resource_class",
                                               "vendor_id",
                                               "product_id",
                                               "physnets"};
  return mappings.contains(outer_key) || keys.contains(key);
}

// What the request asks for in vain, because the filter that would read it is not enabled.
void warn_of_idle_wishes(const Scenario& scenario, const Input::Warn& warn) {
  const Request& request = scenario.request;
  const auto needs = [&](bool used, std::string_view what, std::string_view filter) {
    if (used && !is_enabled(filter_named(filter).check, scenario.config)) {
      warn(fmt::format("{} has no effect, here or in Nova, because {} is not enabled", what,
                       filter));
    }
  };
  needs(request.query.has_value(), "the query hint", "JsonFilter");
  needs(request.near.has_value(), "the build_near_host_ip hint", "SimpleCIDRAffinityFilter");
  needs(!request.same_host.empty(), "the same_host hint", "SameHostFilter");
  needs(!request.different_host.empty(), "the different_host hint", "DifferentHostFilter");
  needs(request.group.policy == Policy::kAffinity, "the server group", "ServerGroupAffinityFilter");
  needs(request.group.policy == Policy::kAntiAffinity, "the server group",
        "ServerGroupAntiAffinityFilter");
  for (const auto& [key, value] : request.flavor.extra_specs) {
    const auto is_in_metadata = [&name = key](const Host& host) {
      return host.metadata.contains(name);
    };
    const bool is_for_aggregates =
        key.starts_with("aggregate_instance_extra_specs:") ||
        (key.find(':') == key.npos && std::ranges::any_of(scenario.hosts, is_in_metadata));
    const std::string what =
        fmt::format("no enabled filter reads the flavor's {}={}. It", key, value);
    needs(is_for_aggregates, what, "AggregateInstanceExtraSpecsFilter");
    needs(key.starts_with("capabilities:"), what, "ComputeCapabilitiesFilter");
  }
}

// nova-compute checks cells and devices whatever the filters do, so a yes would be a guess.
void note_unchecked_hardware(Scenario& scenario, const Input::Warn& warn) {
  const Request& request = scenario.request;
  const auto note = [&](std::string_view filter, const std::vector<std::string_view>& keys) {
    if (is_enabled(filter_named(filter).check, scenario.config)) return;
    for (const std::string_view key : keys) {
      const std::string_view value = request.wish(key).either();
      if (value.empty() || value == "shared") continue;
      scenario.config.unevaluated.push_back(fmt::format("{}={}", key, value));
    }
    warn(fmt::format("the server needs {}, which is not enabled", filter));
  };
  if (!request.numa_cells.empty()) {
    std::vector<std::string_view> keys{"hw:numa_nodes", "hw:mem_page_size", "hw:cpu_policy",
                                       "hw:pmem"};
    for (const auto& [key, value] : request.flavor.extra_specs) {
      if (key.starts_with("resources") && key.ends_with(":PCPU")) keys.emplace_back(key);
    }
    note("NUMATopologyFilter", keys);
  }
  if (!request.pci_requests.empty()) note("PciPassthroughFilter", {"pci_passthrough:alias"});
}

}  // namespace

void Input::read_path(const std::string& path) {
  read_file(path, [this](Value document) { read(document); }, holds_text);
}

void Input::read(Value document) {
  if (document.is(Value::Type::kArray)) {
    for (const Value printed : document.items()) read_printed(printed);
    return;
  }
  const Record record(document);
  if (record.has("id") || record.has("name")) return read_printed(document);
  // The API wraps what it shows in a key of that name.
  if (const Value shown = record.first({"hypervisor", "aggregate", "flavor"});
      shown.is(Value::Type::kObject)) {
    return read_printed(shown);
  }
  if (record.has("hypervisors")) return read(record["hypervisors"]);
  if (!record.has("flavors_links")) {
    record.allow_only({"request", "hosts", "aggregates", "services", "flavors", "config"});
  }
  read_config(record["config"], scenario_.config);
  for (const Value host : record["hosts"].items()) add_host(Record(host));
  for (const Value aggregate : record["aggregates"].items()) add_aggregate(Record(aggregate));
  for (const Value service : record["services"].items()) add_service(Record(service));
  for (const Value flavor : record["flavors"].items()) {
    flavors_.push_back(read_flavor(Record(flavor)));
  }
  if (const Value request = record["request"]) scenario_.request = read_request(Record(request));
}

// The client's output does not name its kind, so the columns tell which it is.
void Input::read_printed(Value printed) {
  const Record record(printed);
  if (record.has("hypervisor_hostname")) return add_host(record);
  if (record.has("binary")) return add_service(record);
  if (record.has("ram")) return flavors_.push_back(read_flavor(record));
  if (record.has("name") && (record.has("hosts") || record.has("availability_zone"))) {
    return add_aggregate(record);
  }
  printed.fail("expected a hypervisor, a compute service, an aggregate or a flavor");
}

void Input::add_node(const std::string& name) {
  scenario_.hosts.push_back({.hypervisor_hostname = name});
  scenario_.stocks.emplace_back();
}

void Input::add_host(const Record& record) {
  Host host = read_host(record, unread_);
  const auto [row, is_new] = rows_.try_emplace(host.hypervisor_hostname, scenario_.hosts.size());
  if (is_new) add_node({});
  scenario_.stocks[row->second] = read_stock(record, host, unread_);
  scenario_.hosts[row->second] = std::move(host);
  // `hypervisor list --long` has columns for CPUs and memory only.
  if (record.has("id") && record.has("memory_mb") && !record.has("local_gb")) {
    rows_without_disk_.insert(row->second);
  } else {
    rows_without_disk_.erase(row->second);
  }
  note_unread(record);
}

void Input::add_aggregate(const Record& record) {
  ListedAggregate& aggregate = aggregates_[text_of(record.require("name"))];
  if (const Value uuid = record["uuid"]) aggregate.uuid = placement::read_uuid(uuid);
  if (record.has("hosts")) aggregate.hosts = texts_of(record["hosts"]);
  if (const Value metadata = record.first({"metadata", "properties"})) {
    aggregate.metadata = properties_of(metadata);
  }
  if (const std::string zone = text_of(record["availability_zone"]); !zone.empty()) {
    aggregate.metadata["availability_zone"] = zone;
  }
  note_unread(record);
}

void Input::add_service(const Record& record) {
  if (record["binary"] && record["binary"].string() != "nova-compute") return;
  services_[text_of(record.require("host"))] = {read_service(record), text_of(record["zone"])};
  note_unread(record);
}

// A misspelt `vcpus_used` would make a host look empty. What the client prints has an ID, and much
// else that is of no use here.
void Input::note_unread(const Record& record) {
  if (record.has("id")) return;
  for (std::string& key : record.unread()) unread_.insert(std::move(key));
}

// A list of hypervisors does not name their services. A service usually has the name of its node,
// or the first part of it.
void Input::join_services(const Warn& warn) {
  std::set<std::string> known;
  for (const auto& [name, service] : services_) known.insert(name);
  for (const auto& [name, aggregate] : aggregates_) {
    if (aggregate.hosts) known.insert(aggregate.hosts->begin(), aggregate.hosts->end());
  }
  std::vector<std::string> unserved;
  for (Host& host : scenario_.hosts) {
    if (host.host.empty()) {
      const std::string& node = host.hypervisor_hostname;
      const std::string first_part = node.substr(0, node.find('.'));
      host.host = !known.contains(node) && known.contains(first_part) ? first_part : node;
    }
    if (const auto service = services_.find(host.host); service != services_.end()) {
      host.service = service->second.state;
    } else if (!services_.empty()) {
      unserved.push_back(host.hypervisor_hostname);
    }
  }
  if (!unserved.empty()) {
    warn(fmt::format(
        "no listed service matches {}; `openstack hypervisor show` names a node's service",
        list_some(unserved, 3)));
  }
}

void Input::join_aggregates() {
  std::map<std::string_view, std::vector<const Properties*>> by_host;
  for (const auto& [name, aggregate] : aggregates_) {
    if (!aggregate.hosts) {
      throw InputError(fmt::format(
          "aggregate {0} does not list its hosts: give `openstack aggregate show {0} -f json`",
          name));
    }
    for (const std::string& host : *aggregate.hosts) by_host[host].push_back(&aggregate.metadata);
  }
  for (Host& host : scenario_.hosts) {
    for (const Properties* metadata : by_host[host.host]) {
      for (const auto& [key, value] : *metadata) host.metadata[key].push_back(value);
    }
    const auto service = services_.find(host.host);
    if (service != services_.end() && !service->second.zone.empty()) {
      host.metadata.try_emplace("availability_zone", 1, service->second.zone);
    }
  }
}

void Input::join_request() {
  Request& request = scenario_.request;
  Flavor& flavor = request.flavor;
  if (flavor.is_only_named()) {
    if (flavor.name.empty()) {
      throw InputError("no flavor is given: set request.flavor, or --flavor");
    }
    const auto named = std::find_if(flavors_.rbegin(), flavors_.rend(), [&](const Flavor& one) {
      return one.name == flavor.name || one.id == flavor.name;
    });
    if (named == flavors_.rend()) {
      throw InputError(fmt::format("no flavor '{}' is in the input", flavor.name));
    }
    flavor = *named;
  }
  request.numa_cells = guest_cells(request);
  request.pci_requests = alias_requests(request, scenario_.config);
  if (request.zone.empty()) request.zone = scenario_.config.default_schedule_zone;
  if (request.user_id.empty()) request.user_id = "00000000-0000-0000-0000-000000000000";
  for (const Host& host : scenario_.hosts) {
    if (request.group.members_on(host) > 0) request.group.hosts.insert(host.host);
  }
}

// Zones are left to AvailabilityZoneFilter, which needs no aggregates.
void Input::prefilter(const Warn& warn) {
  Request& request = scenario_.request;
  std::vector<Aggregate> aggregates;
  std::map<std::string_view, std::set<openstack::Uuid>> by_host;
  for (const auto& [name, listed] : aggregates_) {
    const openstack::Uuid uuid = listed.uuid.value_or(openstack::Uuid::derived_from(name));
    aggregates.push_back({uuid, name, {}, listed.metadata});
    for (const std::string& host : listed.hosts.value()) by_host[host].insert(uuid);
  }
  for (std::size_t row = 0; row < scenario_.hosts.size(); ++row) {
    scenario_.stocks[row].aggregates = by_host[scenario_.hosts[row].host];
    scenario_.stocks[row].traits.emplace("OWNER_NOVA");
  }

  require_traits(request, scenario_.config);
  if (const auto refusal = confine_to_aggregates(request, scenario_.config, aggregates)) {
    warn(fmt::format("{}: no aggregate has filter_tenant_id={}", *refusal, request.project_id));
    request.aggregates.required.push_back({openstack::Uuid::derived_from("no aggregate")});
  }
  if (!asks_placement_) return;
  const bool uses_aggregates = scenario_.config.limit_tenants_to_placement_aggregate ||
                               scenario_.config.enable_isolated_aggregate_filtering;
  if (uses_aggregates && aggregates.empty()) {
    scenario_.config.unevaluated.emplace_back("a prefilter of aggregates (the input has none)");
  }
  std::set<openstack::Uuid> named = request.aggregates.forbidden;
  for (const auto& choice : request.aggregates.required) named.insert(choice.begin(), choice.end());
  for (const Aggregate& aggregate : aggregates) {
    if (aggregates_[aggregate.name].uuid || !named.contains(aggregate.uuid)) continue;
    throw InputError(fmt::format(
        "aggregate {} needs its uuid, by which Placement knows it. The client shows that from "
        "--os-compute-api-version 2.41",
        aggregate.name));
  }
}

void Input::assume_disk(const Warn& warn) {
  std::vector<std::string> nodes;
  for (const std::size_t row : rows_without_disk_) {
    const placement::Inventory plenty{.total = placement::Inventory::kLargest};
    if (scenario_.stocks[row].inventories.try_emplace(Symbol("DISK_GB"), plenty).second) {
      nodes.push_back(scenario_.hosts[row].hypervisor_hostname);
    }
  }
  if (nodes.empty()) return;
  warn(
      fmt::format("disk went unchecked on {}, since a list of hypervisors has none. Give "
                  "`openstack hypervisor show`, or --placement",
                  list_some(nodes, 3)));
}

Scenario Input::finish(const Warn& warn) && {
  if (!unread_.empty()) {
    warn(fmt::format("these keys of hosts, aggregates or services are not read: {}",
                     list_some(std::vector(unread_.begin(), unread_.end()), 5)));
  }
  join_services(warn);
  join_aggregates();
  join_request();
  const Config& config = scenario_.config;
  for (Host& host : scenario_.hosts) {
    fill_ratios(host, config);
    for (const auto& [name, ratio] : kHostRatios) {
      if (host.*ratio >= 0 && host.*ratio <= placement::Inventory::kLargestRatio) continue;
      throw InputError(fmt::format("host {}: {}: expected 0 to {}, found {}",
                                   host.hypervisor_hostname, name,
                                   placement::Inventory::kLargestRatio, host.*ratio));
    }
  }
  // A live cloud brings its own hosts and aggregates, and is prefiltered with those.
  if (has_hosts()) prefilter(warn);
  if (!asks_placement_) assume_disk(warn);
  warn_of_idle_wishes(scenario_, warn);
  note_unchecked_hardware(scenario_, warn);
  return std::move(scenario_);
}

}  // namespace berth::nova
