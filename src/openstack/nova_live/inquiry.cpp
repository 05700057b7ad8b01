#include "openstack/nova_live/inquiry.h"

#include <fmt/core.h>

#include "openstack/nova/input/read_config.h"
#include "openstack/nova_live/api_records.h"

namespace berth::nova {
namespace {

std::string describe_server(const std::string& uuid, const ServerState& server) {
  std::string text = fmt::format("Server {} has the state {}", uuid, server.state);
  if (!server.node.empty()) text += fmt::format(" on {}, whose use includes it", server.node);
  if (server.state == "error" && !server.fault.empty()) {
    text += fmt::format(", with the fault '{}'", server.fault);
  }
  return text + ". Its request is put to the cloud as that is now.";
}

}  // namespace

Inquiry::Inquiry(const openstack::ConfigFile& nova_conf, Input::Warn warn)
    : nova_conf_(nova_conf), warn_(std::move(warn)), urls_(nova_conf), databases_(urls_) {}

void Inquiry::ask(Input input) {
  Flavor& flavor = input.request().flavor;
  if (flavor.is_only_named()) {
    flavor = find_flavor(databases_.api(), flavor.name).value_or(flavor);
  }
  Scenario given = std::move(input).finish(warn_);
  read_cloud(std::move(given.config), {std::move(given.request)});
}

std::string Inquiry::ask_again(const std::string& server) {
  const std::optional<openstack::Uuid> parsed = openstack::Uuid::parse(server);
  if (!parsed) throw InputError(fmt::format("--server: '{}' is not a UUID", server));
  const std::string uuid(parsed->str());
  const std::optional<std::string> stored = find_request_spec(databases_.api(), uuid);
  if (!stored) throw InputError(fmt::format("Nova has no request of a server {}", uuid));
  Config config = default_config();
  read_config(nova_conf_, config);
  JsonParser parser;
  RequestSpec spec = read_request_spec(parser.parse(*stored), config);
  spec.request.instance_uuid = uuid;
  read_cloud(std::move(config), std::move(spec));
  try {
    return describe_server(uuid, find_server(databases_, uuid).value_or(ServerState()));
  } catch (const ServerError& error) {
    return fmt::format("The state of server {} is not known: {}", uuid, error.what());
  }
}

void Inquiry::read_cloud(Config config, RequestSpec spec) {
  follow_oldest_release(config, urls_);
  LiveCloud& cloud = cloud_.emplace(urls_, std::move(config), true);
  cloud.refresh();
  for (const std::string& warning : cloud.take_warnings()) warn_(warning);
  for (const auto& [cell, why] : cloud.cells_down()) warn_(why);
  if (const std::optional<std::string> refusal = cloud.pose(std::move(spec))) {
    throw InputError("Nova's prefilters refuse the request: " + *refusal);
  }
}

placement::Client& Inquiry::placement() {
  if (!placement_) placement_.emplace(nova_conf_);
  return placement_->client();
}

}  // namespace berth::nova
