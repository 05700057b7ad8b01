#include "openstack/common/keystone.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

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

// A user or a project: by its id, or by its name within a domain.
void write_reference(Writer& out, const AuthOptions& options, const std::string& kind,
                     std::string_view name_option) {
  if (const auto id = options(kind + "_id")) {
    out.field("id", *id);
    return;
  }
  out.field("name", required(options, name_option)).key("domain").object([&] {
    // As in keystoneauth, an id wins over a name. Its generic plugins, unlike those named v3*, let
    // even default_domain_id win.
    std::optional<std::string> id = options(kind + "_domain_id");
    std::optional<std::string> name = options(kind + "_domain_name");
    const bool generic = !options("auth_type").value_or("").starts_with("v3");
    if (!id && (generic || !name)) id = options("default_domain_id");
    if (!name) name = options("default_domain_name");
    if (id || !name) {
      out.field("id", id.value_or("default"));
    } else {
      out.field("name", *name);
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
      .expires = Clock::from_time_t(static_cast<std::time_t>(*expiry)),
  };
  for (const Value role : token["roles"].items()) {
    identity.roles.push_back(lower_case(role["name"].string()));
  }
  if (token["domain"]) identity.scope = Identity::Scope::kDomain;
  if (token["system"]) identity.scope = Identity::Scope::kSystem;
  if (const Value rules = token["application_credential"]["access_rules"]) {
    identity.access_rules.emplace();
    for (const Value rule : rules.items()) {
      identity.access_rules->push_back({std::string(rule["service"].string()),
                                        std::string(rule["method"].string()),
                                        std::string(rule["path"].string())});
    }
  }
  return identity;
} catch (const InputError& error) {
  throw ServerError(fmt::format("Keystone's answer is not a token: {}", error.what()));
}

http::ClientOptions with_timeout(http::ClientOptions options, std::chrono::seconds timeout) {
  options.timeout = timeout;
  return options;
}

}  // namespace

// Follows every reading of the pattern at once, so that no pattern takes long.
bool AccessRule::covers(std::string_view request_path) const {
  // Whether the pattern so far can end after each number of characters.
  std::vector<bool> ends(request_path.size() + 1);
  ends[0] = true;
  for (std::string_view rest = path; !rest.empty();) {
    const bool anything = rest.starts_with("**");
    const std::size_t brace = rest.starts_with('{') ? rest.find('}') : rest.npos;
    const bool segment = !anything && (rest.starts_with('*') || brace != rest.npos);
    std::vector<bool> next(ends.size());
    next[0] = anything && ends[0];
    for (std::size_t at = 0; at < request_path.size(); ++at) {
      if (anything) {
        next[at + 1] = ends[at + 1] || next[at];
      } else if (segment) {
        next[at + 1] = (ends[at] || next[at]) && request_path[at] != '/';
      } else {
        next[at + 1] = ends[at] && request_path[at] == rest.front();
      }
    }
    ends = std::move(next);
    rest.remove_prefix(brace != rest.npos ? brace + 1 : anything ? 2 : 1);
  }
  return ends.back();
}

bool Identity::has_role(std::string_view role) const { return std::ranges::count(roles, role) > 0; }

std::optional<std::string> from_environment(std::string_view option) {
  if (option == "cafile") option = "cacert";
  if (option == "certfile") option = "cert";
  if (option == "keyfile") option = "key";
  const char* const value = std::getenv(("OS_" + upper_case(option)).c_str());
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

http::ClientOptions client_options(const AuthOptions& options) {
  return {.authorities = {options("cafile").value_or("")},
          .certificate = {options("certfile").value_or("")},
          .key = {options("keyfile").value_or("")},
          .verify_server = !parse_truth(options("insecure").value_or("")).value_or(false)};
}

std::string identity_url(std::string auth_url) {
  const std::string url = without_last_slashes(std::move(auth_url));
  return url.ends_with("/v3") ? url : url + "/v3";
}

Keystone::Keystone(const AuthOptions& options, Patience patience)
    : patience_(patience),
      tokens_url_(identity_url(required(options, "auth_url")) + "/auth/tokens?nocatalog"),
      login_(login_body(options)),
      client_(with_timeout(client_options(options), patience.timeout)) {}

// The pauses are those of keystoneauth.
http::Response Keystone::send(const http::Request& request) {
  const auto deadline = std::chrono::steady_clock::now() + patience_.timeout;
  std::chrono::milliseconds pause = 500ms;
  for (std::int64_t retried = 0;; ++retried, pause *= 2) {
    try {
      return client_.send(request);
    } catch (const ServerError&) {
      if (retried >= patience_.retries || std::chrono::steady_clock::now() + pause > deadline) {
        throw;
      }
    }
    std::this_thread::sleep_for(pause);
  }
}

std::string Keystone::token() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() >= renew_at_) {
    try {
      const http::Response answer = send({.method = "POST",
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

std::optional<Identity> Keystone::validate(std::string_view subject, bool allow_expired) {
  for (bool first_try = true;; first_try = false) {
    const std::string own = token();
    const http::Response answer =
        send({.target = tokens_url_ + (allow_expired ? "&allow_expired=1" : ""),
              .headers = {{"X-Auth-Token", own},
                          {"X-Subject-Token", std::string(subject)},
                          {"OpenStack-Identity-Access-Rules", "1"}}});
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
