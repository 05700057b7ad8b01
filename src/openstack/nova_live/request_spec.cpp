#include "openstack/nova_live/request_spec.h"

#include <fmt/core.h>

#include <algorithm>

#include "openstack/nova/input/nova_objects.h"
#include "openstack/nova/input/record.h"

namespace berth::nova {
namespace {

// A later release may add a field that bears on the choice, so one that is set must be known.
Value known_fields(Value primitive, std::initializer_list<std::string_view> known) {
  if (!primitive) return {};
  const std::string_view name = primitive["nova_object.name"].string();
  const std::string_view version = primitive["nova_object.version"].string();
  if (!version.starts_with("1.")) {
    throw InputError(fmt::format("version {} of {} is not known", version, name));
  }
  const Value data = primitive.require("nova_object.data");
  for (const auto& [field, value] : data.members()) {
    if (std::ranges::count(known, field) == 0 && Datum::from(value).truth()) {
      throw InputError(fmt::format("the field {}.{} is not known", name, field));
    }
  }
  return data;
}

std::vector<std::string> strings_in(Value list) {
  std::vector<std::string> strings;
  for (const Value item : list.items()) strings.emplace_back(item.string());
  return strings;
}

// Empty if the list is.
std::string only_string_in(Value list) {
  if (list.size() > 1) list.fail("expected one name at most");
  return list.size() == 0 ? "" : strings_in(list).front();
}

Flavor read_flavor_object(Value data) {
  return {.id = std::string(data["flavorid"].string()),
          .name = std::string(data["name"].string()),
          .vcpus = data.require("vcpus").integer(),
          .memory_mb = data.require("memory_mb").integer(),
          .root_gb = data["root_gb"].integer(),
          .ephemeral_gb = data["ephemeral_gb"].integer(),
          .swap_mb = data["swap"].integer(),
          .extra_specs = properties_of(data["extra_specs"])};
}

ServerGroup read_group_object(Value data) {
  // A group that was stored before Rocky has only the list.
  const std::string policy =
      data["policy"] ? std::string(data["policy"].string()) : only_string_in(data["policies"]);
  const std::optional<Policy> known = policy_named(policy);
  if (!known) {
    throw InputError(fmt::format("InstanceGroup.policy '{}' is not known", policy));
  }
  ServerGroup group{.policy = *known};
  for (const Value member : data["members"].items()) group.members.emplace(member.string());
  for (const Value host : data["hosts"].items()) group.hosts.emplace(host.string());
  for (const auto& [rule, value] : data["_rules"].members()) {
    if (rule != "max_server_per_host") {
      throw InputError(fmt::format("the rule {} of InstanceGroup.rules is not known", rule));
    }
    group.max_server_per_host = count_of(value);
  }
  return group;
}

std::vector<RequestedNetwork> read_network_list(Value list) {
  std::vector<RequestedNetwork> networks;
  for (const Value item : object_data(list)["objects"].items()) {
    const std::string_view port = object_data(item)["port_id"].string();
    const std::string_view network = object_data(item)["network_id"].string();
    if (!port.empty()) {
      networks.push_back({.port = std::string(port)});
    } else if (!network.empty() && network != "none" && network != "auto") {
      networks.push_back({.network = std::string(network)});
    }
  }
  return networks;
}

}  // namespace

RequestSpec read_request_spec(Value primitive, const Config& config) {
  const Value data = known_fields(primitive, {"id",
                                              "image",
                                              "numa_topology",
                                              "pci_requests",
                                              "project_id",
                                              "user_id",
                                              "availability_zone",
                                              "flavor",
                                              "num_instances",
                                              "ignore_hosts",
                                              "force_hosts",
                                              "force_nodes",
                                              "requested_destination",
                                              "retry",
                                              "limits",
                                              "instance_group",
                                              "scheduler_hints",
                                              "instance_uuid",
                                              "security_groups",
                                              "network_metadata",
                                              "is_bfv",
                                              "requested_resources",
                                              "request_level_params",
                                              "requested_networks"})
                         .as_root();
  RequestSpec spec;
  Request& request = spec.request;
  request.instance_uuid = data["instance_uuid"].string();
  request.project_id = data["project_id"].string();
  request.user_id = data["user_id"].string();
  request.flavor = read_flavor_object(object_data(data.require("flavor")));
  request.boots_from_volume = data["is_bfv"].boolean();
  request.zone = data["availability_zone"].string();
  request.forced = {only_string_in(data["force_hosts"]), only_string_in(data["force_nodes"])};
  request.ignore_hosts = strings_in(data["ignore_hosts"]);

  const Value destination = known_fields(
      data["requested_destination"],
      {"host", "node", "cell", "aggregates", "forbidden_aggregates", "allow_cross_cell_move"});
  request.destination = {std::string(destination["host"].string()),
                         std::string(destination["node"].string())};
  if (!destination["allow_cross_cell_move"].boolean()) {
    spec.cell = object_data(destination["cell"])["uuid"].string();
  }
  if (const Value group = object_data(data["instance_group"])) {
    request.group = read_group_object(group);
    spec.group_uuid = group["uuid"].string();
  }
  spec.networks = read_network_list(data["requested_networks"]);
  known_fields(data["request_level_params"], {"root_required", "root_forbidden", "same_subtree"});
  for (const Value group : data["requested_resources"].items()) {
    known_fields(
        group, {"use_same_provider", "resources", "required_traits", "forbidden_traits",
                "aggregates", "forbidden_aggregates", "requester_id", "provider_uuids", "in_tree"});
  }
  read_spec_details(primitive, config, request);
  return spec;
}

}  // namespace berth::nova
