#include "openstack/nova/input/read_request.h"

#include <fmt/core.h>

#include "openstack/nova/image.h"
#include "openstack/nova/input/nova_objects.h"

namespace berth::nova {
namespace {

std::int64_t read_size(Value number) {
  const std::int64_t size = count_of(number);
  if (size < 0 || size > INT32_MAX) number.fail(fmt::format("expected 0 to {}", INT32_MAX));
  return size;
}

void read_image(Value written, Request& request) {
  const Record image(written);
  if (!image.has("id") && !image.has("name")) image.allow_only({"properties", "disk_format"});
  Properties properties = properties_of(image["properties"]);
  // Glance itself has an image's properties beside its id.
  for (const auto& [key, value] : properties_of(written)) {
    if (!value.empty()) properties.emplace(key, value);
  }
  request.image = known_image_properties(properties);
  request.image_id = text_of(image["id"]);
  request.image_disk_format = text_of(image["disk_format"]);
}

ServerGroup read_group(const Record& record) {
  if (!record.has("id")) {
    record.allow_only({"name", "policy", "members", "max_server_per_host", "rules"});
  }
  const Value policy = record.require("policy");
  const std::optional<Policy> known = policy_named(policy.string());
  if (!known) {
    policy.fail("expected affinity, anti-affinity, soft-affinity or soft-anti-affinity");
  }
  const std::vector<std::string> members = texts_of(record["members"]);
  const Value most = record["max_server_per_host"];
  return {.policy = known.value(),
          .members = {members.begin(), members.end()},
          .max_server_per_host = count_of(most ? most : record["rules"]["max_server_per_host"], 1)};
}

void read_hints(const Record& hints, Request& request) {
  hints.allow_only({"same_host", "different_host", "query", "build_near_host_ip", "cidr"});
  request.same_host = texts_of(hints["same_host"]);
  request.different_host = texts_of(hints["different_host"]);
  const Value query = hints["query"];
  const std::string json = query.is(Value::Type::kArray) ? query.json() : text_of(query);
  if (!json.empty()) at_place(query, [&] { request.query.emplace(json); });
  const Value address = hints["build_near_host_ip"];
  at_place(address, [&] { request.set_near(text_of(address), text_of(hints["cidr"])); });
}

}  // namespace

Flavor read_flavor(const Record& record) {
  if (!record.has("id")) {
    record.allow_only({"name", "vcpus", "memory_mb", "ram", "root_gb", "disk", "ephemeral_gb",
                       "ephemeral", "swap", "extra_specs", "properties", "flavorid"});
  } else if (record.has("is_public") && !record.has("properties") && !record.has("extra_specs")) {
    record.fail("a list of flavors needs --long, or it leaves out swap and properties");
  } else if (record.has("links") && !record.has("extra_specs")) {
    record.fail("the API shows a flavor's extra_specs only in detail, and from version 2.61");
  }
  return {
      .id = text_of(record.first({"flavorid", "id"})),
      .name = text_of(record["name"]),
      .vcpus = read_size(record["vcpus"]),
      .memory_mb = read_size(record.first({"memory_mb", "ram"})),
      .root_gb = read_size(record.first({"root_gb", "disk"})),
      .ephemeral_gb =
          read_size(record.first({"ephemeral_gb", "ephemeral", "os-flv-ext-data:ephemeral"})),
      .swap_mb = read_size(record["swap"]),
      .extra_specs = properties_of(record.first({"extra_specs", "properties"})),
  };
}

Request read_request(const Record& record) {
  record.allow_only({"instance_uuid", "project_id", "user_id", "flavor", "image", "is_bfv",
                     "availability_zone", "destination", "ignore_hosts", "hints", "server_group",
                     "network_metadata", "cell_uuid"});
  const Value flavor = record["flavor"];
  const Record destination(record["destination"]);
  destination.allow_only({"host", "hypervisor_hostname"});
  Request request{
      .instance_uuid = text_of(record["instance_uuid"]),
      .project_id = text_of(record["project_id"]),
      .user_id = text_of(record["user_id"]),
      .flavor = flavor.is(Value::Type::kObject) ? read_flavor(Record(flavor))
                                                : Flavor{.name = text_of(flavor)},
      .boots_from_volume = record["is_bfv"].boolean(),
      .networks = read_networks(record["network_metadata"]),
      .destination = {text_of(destination["host"]), text_of(destination["hypervisor_hostname"])},
      .ignore_hosts = texts_of(record["ignore_hosts"]),
      .home_cell = text_of(record["cell_uuid"]),
  };
  read_image(record["image"], request);
  const Value zone = record["availability_zone"];
  at_place(zone, [&] { request.set_availability_zone(text_of(zone)); });
  read_hints(Record(record["hints"]), request);
  if (const Value group = record["server_group"]) request.group = read_group(Record(group));
  return request;
}

}  // namespace berth::nova
