#include "openstack/nova_live/routed_networks.h"

#include <fmt/core.h>

#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {

RoutedNetworks::RoutedNetworks(const openstack::ConfigFile& nova_conf)
    : neutron_(nova_conf, "neutron", "network") {}

std::optional<RoutedNetworks> RoutedNetworks::if_enabled(const openstack::ConfigFile& nova_conf) {
  if (nova_conf["scheduler"].boolean(kRoutedNetworksOption) != true) return std::nullopt;
  return std::optional<RoutedNetworks>(std::in_place, nova_conf);
}

std::optional<std::string> RoutedNetworks::apply(RequestSpec& spec, placement::Client& placement) {
  for (const RequestedNetwork& requested : spec.networks) {
    std::set<placement::Uuid> reaching;
    // Neutron keeps a provider for each segment, in the aggregate of the hosts that it reaches.
    for (const std::string& segment : segments_of(requested)) {
      std::set<placement::Uuid> aggregates;
      placement.find(
          fmt::format("/resource_providers/{}/aggregates", http::percent_encode(segment)),
          [&](Value answer) { aggregates = placement::read_uuids(answer["aggregates"]); });
      if (aggregates.empty()) {
        return requested.port.empty() ? "Aggregates not found for the network " + requested.network
                                      : "Aggregates not found for the port " + requested.port;
      }
      reaching.merge(aggregates);
    }
    if (!reaching.empty()) spec.request.aggregates.required.push_back(std::move(reaching));
  }
  return std::nullopt;
}

// A port that has an address is bound to the segment of its first subnet.
std::set<std::string> RoutedNetworks::segments_of(const RequestedNetwork& requested) try {
  JsonParser parser;
  http::Parameter filter{"network_id", requested.network};
  if (!requested.port.empty()) {
    const Value port =
        ask("/ports/" + http::percent_encode(requested.port), parser).require("port");
    filter.value = port.require("network_id").string();
    if (port["fixed_ips"].size() > 0) {
      filter = {"id", std::string((*port["fixed_ips"].items()).require("subnet_id").string())};
    }
  }
  std::set<std::string> segments;
  const Value answer = ask("/subnets?" + http::format_query({filter}), parser);
  for (const Value subnet : answer.require("subnets").items()) {
    if (subnet["segment_id"]) segments.emplace(subnet["segment_id"].string());
  }
  return segments;
} catch (const InputError& error) {
  throw ServerError(fmt::format("Neutron's answer cannot be read: {}", error.what()));
}

Value RoutedNetworks::ask(const std::string& path, JsonParser& parser) {
  std::unique_lock lock(mutex_);
  if (url_.empty()) url_ = neutron_.url();
  const std::string target = url_ + (url_.ends_with("/v2.0") ? "" : "/v2.0") + path;
  lock.unlock();
  const http::Response answer = neutron_.get(target);
  if (answer.status != 200) {
    throw ServerError(fmt::format("Neutron gave {} for {}", answer.status, path));
  }
  return parser.parse(answer.body);
}

}  // namespace berth::nova
