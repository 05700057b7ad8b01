#include "openstack/nova/input/input.h"

#include <algorithm>

#include "base/text.h"
#include "openstack/nova/filter.h"
#include "openstack/nova/hardware/guest.h"
#include "openstack/nova/input/read_config.h"
#include "openstack/nova/input/read_host.h"
#include "openstack/nova/input/read_request.h"

namespace berth::nova {

void Input::read(Value document) {
  if (document.is(Value::Type::kArray)) {
    for (const Value printed : document.items()) read_printed(printed);
    return;
  }
  const Record record(document);
  if (record.has("id") || record.has("name")) return read_printed(document);
  record.allow_only({"request", "hosts", "aggregates", "services", "flavors", "config"});
  read_config(record["config"], scenario_.config);
  for (const Value host : record["hosts"].items()) add_host(Record(host));
  for (const Value aggregate : record["aggregates"].items()) add_aggregate(Record(aggregate));
  for (const Value service : record["services"].items()) add_service(Record(service));
  for (const Value flavor : record["flavors"].items()) {
    flavors_.push_back(read_flavor(Record(flavor)));
  }
  if (const Value request = record["request"]) scenario_.request = read_request(Record(request));
}

// The client does not say what it prints, so its columns must.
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
  note_unread(record);
}

void Input::add_aggregate(const Record& record) {
  Aggregate& aggregate = aggregates_[text_of(record.require("name"))];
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
void Input::join_services(const std::function<void(const std::string&)>& warn) {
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
  if (flavor.vcpus == 0 && flavor.memory_mb == 0 && flavor.extra_specs.empty()) {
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

Scenario Input::finish(const std::function<void(const std::string&)>& warn) && {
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

  const Request& request = scenario_.request;
  const auto needs = [&](bool used, std::string_view what, std::string_view filter) {
    if (used && std::ranges::count(config.filters, filter, &Filter::name) == 0) {
      warn(fmt::format("{} has no effect, here or in Nova, because {} is not enabled", what,
                       filter));
    }
  };
  needs(request.query.has_value(), "the query hint", "JsonFilter");
  needs(!request.same_host.empty(), "the same_host hint", "SameHostFilter");
  needs(!request.different_host.empty(), "the different_host hint", "DifferentHostFilter");
  needs(request.group.policy == Policy::kAffinity, "the server group", "ServerGroupAffinityFilter");
  needs(request.group.policy == Policy::kAntiAffinity, "the server group",
        "ServerGroupAntiAffinityFilter");
  return std::move(scenario_);
}

}  // namespace berth::nova
