#include "openstack/nova_live/endpoints.h"

#include <fmt/core.h>

#include "openstack/common/words.h"

namespace berth::nova {
namespace {

// The login may be in another section, which `auth_section` names.
openstack::AuthOptions options_in(const openstack::ConfigFile& nova_conf, const std::string& name) {
  const std::string login =
      openstack::lower_case(nova_conf[name].text("auth_section").value_or(name));
  return [&nova_conf, name, login](std::string_view option) {
    const std::optional<std::string> own = nova_conf[name].text(option);
    return own ? own : nova_conf[login].text(option);
  };
}

}  // namespace

Endpoint::Endpoint(const openstack::ConfigFile& nova_conf, std::string section,
                   std::string service_type)
    : section_(std::move(section)),
      service_type_(nova_conf[section_].text("service_type").value_or(std::move(service_type))),
      options_(options_in(nova_conf, section_)),
      http_(openstack::client_options(options_)) {
  try {
    if (!options_("token") && options_("auth_url")) keystone_.emplace(options_);
  } catch (const InputError& error) {
    throw InputError(fmt::format("[{}]: {}", section_, error.what()));
  }
  if (!keystone_ && !options_("endpoint_override") && !options_("endpoint")) {
    throw InputError(fmt::format("[{}] has neither auth_url nor endpoint_override", section_));
  }
}

std::string Endpoint::url() {
  for (const char* const option : {"endpoint_override", "endpoint"}) {
    if (const std::optional<std::string> given = options_(option)) {
      return openstack::without_last_slashes(*given);
    }
  }
  return openstack::without_last_slashes(url_in_catalog());
}

http::Response Endpoint::get(const std::string& url) {
  const std::string token = keystone_ ? keystone_->token() : options_("token").value_or("admin");
  http::Response answer = http_.send({.target = url, .headers = {{"X-Auth-Token", token}}});
  if (answer.status != 401 || !keystone_) return answer;
  keystone_->forget(token);
  return http_.send({.target = url, .headers = {{"X-Auth-Token", keystone_->token()}}});
}

std::string Endpoint::url_in_catalog() try {
  const http::Response answer =
      get(openstack::identity_url(options_("auth_url").value()) + "/auth/catalog");
  if (answer.status != 200) {
    throw ServerError(fmt::format("Keystone gave {} for its catalog", answer.status));
  }
  JsonParser parser;
  const Value catalog = parser.parse(answer.body).require("catalog");
  const std::optional<std::string> region = options_("region_name");
  const std::string interfaces = options_("valid_interfaces").value_or("internal,public");
  for (const std::string_view interface : openstack::comma_separated(interfaces)) {
    for (const Value service : catalog.items()) {
      if (service["type"].string() != service_type_) continue;
      for (const Value endpoint : service["endpoints"].items()) {
        if (endpoint["interface"].string() != interface) continue;
        if (region && endpoint["region_id"].string() != *region) continue;
        return std::string(endpoint.require("url").string());
      }
    }
  }
  throw ServerError(fmt::format("Keystone's catalog has no {} endpoint that [{}] allows",
                                service_type_, section_));
} catch (const InputError& error) {
  throw ServerError(fmt::format("Keystone's answer is not a catalog: {}", error.what()));
}

placement::Client& PlacementAccess::client() {
  const std::lock_guard lock(mutex_);
  if (!client_) client_.emplace(endpoint_.url(), endpoint_.options());
  return *client_;
}

}  // namespace berth::nova
