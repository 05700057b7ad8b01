#include "openstack/common/keystone.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/error.h"
#include "base/timestamp.h"
#include "document/value.h"
#include "document/writer.h"
#include "openstack/common/words.h"

namespace berth::openstack {
namespace {

using Clock = std::chrono::system_clock;
using namespace std::chrono_literals;

std::string required(const AuthOptions& options, std::string_view option) {
  if (std::optional<std::string> value = options(option)) return *value;
  throw InputError(fmt::format("the Keystone login lacks its {}", option));
}

std::string tokens_url(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url + (url.ends_with("/v3") ? "" : "/v3") + "/auth/tokens?nocatalog";
}

// A user or a project: by its id, or by its name within a domain.
void write_reference(Writer& out, const AuthOptions& options, const std::string& kind,
                     std::string_view name_option) {
  if (const auto id = options(kind + "_id")) {
    out.field("id", *id);
    return;
  }
  out.field("name", required(options, name_option)).key("domain").object([&] {
    if (const auto name = options(kind + "_domain_name")) {
      out.field("name", *name);
    } else {
      out.field("id", options(kind + "_domain_id").value_or("default"));
    }
  });
}

void write_application_credential(Writer& out, const AuthOptions& options) {
  out.field("secret", required(options, "application_credential_secret"));
  if (const auto id = options("application_credential_id")) {
    out.field("id", *id);
    return;
  }
  out.field("name", required(options, "application_credential_name"));
  out.key("user").object([&] { write_reference(out, options, "user", "username"); });
}

std::string login_body(const AuthOptions& options) {
  const bool by_password = !options("application_credential_secret");
  const std::string_view method = by_password ? "password" : "application_credential";
  Writer out;
  out.begin_object().key("auth").begin_object().key("identity").object([&] {
    out.key("methods").begin_array().value(method).end_array();
    out.key(method).object([&] {
      if (!by_password) return write_application_credential(out, options);
      out.key("user").object([&] {
        write_reference(out, options, "user", "username");
        out.field("password", required(options, "password"));
      });
    });
  });
  if (by_password) {
    out.key("scope").object([&] {
      if (options("system_scope")) {
        out.key("system").object([&] { out.field("all", true); });
      } else {
        out.key("project").object(
            [&] { write_reference(out, options, "project", "project_name"); });
      }
    });
  }
  return out.end_object().end_object().take();
}

Identity read_identity(const std::string& body) try {
  JsonParser parser;
  const Value token = parser.parse(body).require("token");
  const std::optional<Timestamp> expiry = parse_timestamp(token["expires_at"].string());
  if (!expiry) token.fail("expires_at is not a time");
  Identity identity{
      .user = std::string(token.require("user").require("id").string()),
      .project = std::string(token["project"]["id"].string()),
      .system_scope = token["system"]["all"].boolean(),
      .expires = Clock::from_time_t(static_cast<std::time_t>(*expiry)),
  };
  for (const Value role : token["roles"].items()) {
    identity.roles.push_back(lower_case(role["name"].string()));
  }
  return identity;
} catch (const InputError& error) {
  throw ServerError(fmt::format("Keystone's answer is not a token: {}", error.what()));
}

http::ClientOptions impatient(http::ClientOptions options) {
  options.timeout = 15s;
  return options;
}

}  // namespace

std::optional<std::string> from_environment(std::string_view option) {
  if (option == "cafile") option = "cacert";
  if (option == "certfile") option = "cert";
  if (option == "keyfile") option = "key";
  std::string name = "OS_";
  for (const char c : option) name += static_cast<char>(std::toupper(c));
  const char* const value = std::getenv(name.c_str());
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

http::ClientOptions client_options(const AuthOptions& options) {
  return {.authorities = {options("cafile").value_or("")},
          .certificate = {options("certfile").value_or("")},
          .key = {options("keyfile").value_or("")},
          .verify_server = !parse_truth(options("insecure").value_or("")).value_or(false)};
}

Keystone::Keystone(const AuthOptions& options)
    : tokens_url_(tokens_url(required(options, "auth_url"))),
      login_(login_body(options)),
      client_(impatient(client_options(options))) {}

std::string Keystone::token() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() >= renew_at_) {
    try {
      const http::Response answer = client_.send({.method = "POST",
                                                  .target = tokens_url_,
                                                  .headers = {{"Content-Type", "application/json"}},
                                                  .body = login_});
      if (answer.status != 201) {
        throw ServerError(fmt::format("Keystone refused the login with status {}", answer.status));
      }
      renew_at_ = Clock::now() + (read_identity(answer.body).expires - Clock::now()) / 2;
      token_ = answer.headers.find("X-Subject-Token").value_or("");
      failure_.clear();
    } catch (const ServerError& error) {
      failure_ = error.what();
      renew_at_ = Clock::now() + 1s;
    }
  }
  if (!failure_.empty()) throw ServerError(failure_);
  return token_;
}

void Keystone::forget(const std::string& refused) {
  const std::lock_guard lock(mutex_);
  if (token_ == refused) renew_at_ = {};
}

std::optional<Identity> Keystone::validate(std::string_view subject) {
  for (bool first_try = true;; first_try = false) {
    const std::string own = token();
    const http::Response answer = client_.send(
        {.target = tokens_url_,
         .headers = {{"X-Auth-Token", own}, {"X-Subject-Token", std::string(subject)}}});
    if (answer.status == 200) return read_identity(answer.body);
    // A web server in front of Keystone answers 400 for a token that is too long for a header.
    if (answer.status == 404 || answer.status == 400) return std::nullopt;
    if (answer.status != 401 || !first_try) {
      throw ServerError(fmt::format("Keystone would not check a token: status {}", answer.status));
    }
    forget(own);  // It was revoked, or Keystone's keys were rotated.
  }
}

}  // namespace berth::openstack
