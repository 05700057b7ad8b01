#include "openstack/placement/api/access.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/log.h"
#include "openstack/common/words.h"
#include "openstack/placement/api/refusal.h"

namespace berth::placement {
namespace {

using openstack::ConfigSection;
using openstack::Identity;
using Clock = std::chrono::system_clock;

std::string token_in(const http::Request& request, std::string_view header) {
  return std::string(request.headers.find(header).value_or(""));
}

// The login may be in a section of its own.
openstack::AuthOptions login_options(const openstack::ConfigFile& config) {
  const ConfigSection own = config["keystone_authtoken"];
  const ConfigSection login =
      config[openstack::lower_case(own.text("auth_section").value_or("keystone_authtoken"))];
  return [own, login](std::string_view option) {
    const std::optional<std::string> value = login.text(option);
    return value ? value : own.text(option);
  };
}

openstack::Patience read_patience(const ConfigSection& options) {
  constexpr std::int64_t kLongestTimeout = 3600;
  openstack::Patience patience;
  patience.retries = options.integer("http_request_max_retries").value_or(patience.retries);
  if (const auto seconds = options.integer("http_connect_timeout"); seconds > 0) {
    patience.timeout = std::chrono::seconds(std::min(*seconds, kLongestTimeout));
  }
  return patience;
}

class TokenChecker : public Authenticator {
 public:
  TokenChecker(const ConfigSection& options, const openstack::AuthOptions& login)
      : keystone_(login, read_patience(options)),
        public_url_(options.text("www_authenticate_uri").value_or(*login("auth_url"))),
        cache_time_(options.integer("token_cache_time").value_or(300)),
        service_type_(options.text("service_type").value_or("")),
        service_roles_(
            options.list("service_token_roles").value_or(std::vector<std::string>{"service"})),
        service_role_required_(options.boolean("service_token_roles_required").value_or(false)) {}

  Acquaintance recognize(const http::Request& request) override {
    const std::string token = token_in(request, "X-Auth-Token");
    const std::string service = token_in(request, "X-Service-Token");
    if (token.empty()) return Acquaintance::kNoToken;
    const bool known = recall(token) && (service.empty() || recall(service));
    return known ? Acquaintance::kKnown : Acquaintance::kUnchecked;
  }

  Identity identify(const http::Request& request, std::string_view path) override {
    const std::string token = token_in(request, "X-Auth-Token");
    if (token.empty()) throw unauthorized("There is no X-Auth-Token.");
    // A service may finish what a user began, though the user's token has run out meanwhile.
    const bool by_service = is_sent_by_service(request);
    const std::optional<Identity> identity = check(token, by_service);
    if (!identity) throw unauthorized("The token is not valid.");
    if (!identity->access_rules) return *identity;

    if (service_type_.empty()) {
      log(LogLevel::kWarning,
          "a token with access rules was refused: set service_type in [keystone_authtoken]");
      throw unauthorized("Tokens with access rules are not accepted.");
    }
    const auto allows = [&](const openstack::AccessRule& rule) {
      return rule.service == service_type_ && rule.method == request.method && rule.covers(path);
    };
    // keystonemiddleware waives the rules for any valid service token, even the restricted one.
    if (!by_service && std::ranges::none_of(*identity->access_rules, allows)) {
      throw unauthorized("The token's access rules do not allow this request.");
    }
    return *identity;
  }

 private:
  static constexpr std::size_t kMostTokens = 50'000;

  struct Checked {
    Identity identity;
    Clock::time_point stale;
  };

  Refusal unauthorized(const std::string& cause) const {
    Refusal refused(401, cause);
    refused.headers.add("WWW-Authenticate", fmt::format("Keystone uri=\"{}\"", public_url_));
    return refused;
  }

  bool is_sent_by_service(const http::Request& request) {
    const std::string token = token_in(request, "X-Service-Token");
    if (token.empty()) return false;
    const std::optional<Identity> service = check(token, false);
    const bool has_role = service && std::ranges::any_of(service_roles_, [&](const auto& role) {
                            return service->has_role(openstack::lower_case(role));
                          });
    if (!service || (service_role_required_ && !has_role)) {
      throw unauthorized("The service token is not valid.");
    }
    return has_role;
  }

  // Only valid tokens are remembered, so that strangers cannot push them out.
  std::optional<Identity> check(const std::string& token, bool allow_expired) {
    std::optional<Identity> identity = recall(token);
    if (!identity) {
      identity = keystone_.validate(token, allow_expired);
      if (!identity) return std::nullopt;
      const std::lock_guard lock(mutex_);
      if (cache_.size() == kMostTokens) cache_.clear();
      cache_[token] = {*identity, Clock::now() + cache_time_};
    }
    return allow_expired || identity->expires > Clock::now() ? identity : std::nullopt;
  }

  std::optional<Identity> recall(const std::string& token) {
    const std::lock_guard lock(mutex_);
    const auto found = cache_.find(token);
    if (found == cache_.end() || found->second.stale <= Clock::now()) return std::nullopt;
    return found->second.identity;
  }

  openstack::Keystone keystone_;
  const std::string public_url_;
  const std::chrono::seconds cache_time_;
  const std::string service_type_;
  const std::vector<std::string> service_roles_;
  const bool service_role_required_;
  std::mutex mutex_;
  std::map<std::string, Checked> cache_;
};

class HeaderBeliever : public Authenticator {
 public:
  Acquaintance recognize(const http::Request& request) override {
    return request.headers.find("X-Auth-Token") ? Acquaintance::kKnown : Acquaintance::kNoToken;
  }

  Identity identify(const http::Request& request, std::string_view /*path*/) override {
    const http::Headers& headers = request.headers;
    const std::optional<std::string_view> token = headers.find("X-Auth-Token");
    if (!token) throw Refusal(401, "There is no X-Auth-Token.");
    const std::string_view user = token->substr(0, token->find(':'));
    const std::string_view project = token->substr(std::min(token->size(), user.size() + 1));
    // The user is logged, and any other name may be a real token sent to the wrong service.
    Identity identity{.user = user == "admin" ? "admin" : "-"};
    if (headers.find("OpenStack-System-Scope") == "all") {
      identity.scope = Identity::Scope::kSystem;
    } else if (headers.find("X-Domain-Id")) {
      identity.scope = Identity::Scope::kDomain;
    } else {
      identity.project = headers.find("X-Project-Id").value_or(project.empty() ? user : project);
    }
    for (const std::string_view role : openstack::comma_separated(
             headers.find("X-Roles").value_or(user == "admin" ? "admin" : ""))) {
      identity.roles.push_back(openstack::lower_case(role));
    }
    return identity;
  }
};

}  // namespace

std::unique_ptr<Authenticator> believe_headers() { return std::make_unique<HeaderBeliever>(); }

std::unique_ptr<Authenticator> ask_keystone(const openstack::ConfigFile& config) {
  const openstack::AuthOptions login = login_options(config);
  if (!login("auth_url")) {
    throw InputError(
        "tokens are checked with Keystone, which needs a --config-file with auth_url and a login "
        "under [keystone_authtoken]. To try berth without it, add --auth noauth2");
  }
  return std::make_unique<TokenChecker>(config["keystone_authtoken"], login);
}

}  // namespace berth::placement
