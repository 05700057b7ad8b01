#include "openstack/placement/api/access.h"

#include <algorithm>
#include <map>
#include <memory>

#include "openstack/common/words.h"
#include "openstack/placement/api/routes.h"

namespace berth::placement {
namespace {

using openstack::Identity;
using Clock = std::chrono::system_clock;

// Only valid tokens are remembered, so that strangers cannot push them out.
class TokenChecker {
 public:
  explicit TokenChecker(const openstack::ConfigSection& options)
      : keystone_([&](std::string_view option) { return options.text(option); }),
        public_url_(options.text("www_authenticate_uri").value_or(*options.text("auth_url"))),
        cache_time_(options.integer("token_cache_time").value_or(300)) {}

  Identity check(const http::Request& request) {
    const std::string token(request.headers.find("X-Auth-Token").value_or(""));
    if (std::optional<Identity> known = recall(token)) return *known;
    std::optional<Identity> identity = token.empty() ? std::nullopt : keystone_.validate(token);
    if (!identity) {
      Refusal unknown(401, token.empty() ? "There is no X-Auth-Token." : "The token is not valid.");
      unknown.headers.add("WWW-Authenticate", fmt::format("Keystone uri=\"{}\"", public_url_));
      throw Refusal(unknown);
    }
    identity->expires = std::min(identity->expires, Clock::now() + cache_time_);
    const std::lock_guard lock(mutex_);
    if (cache_.size() == kMostTokens) cache_.clear();
    return cache_[token] = *identity;
  }

 private:
  static constexpr std::size_t kMostTokens = 50'000;

  std::optional<Identity> recall(const std::string& token) {
    const std::lock_guard lock(mutex_);
    const auto found = cache_.find(token);
    if (found == cache_.end() || found->second.expires <= Clock::now()) return std::nullopt;
    return found->second;
  }

  openstack::Keystone keystone_;
  const std::string public_url_;
  const std::chrono::seconds cache_time_;
  std::mutex mutex_;
  std::map<std::string, Identity> cache_;
};

Identity from_headers(const http::Request& request) {
  const http::Headers& headers = request.headers;
  const std::optional<std::string_view> token = headers.find("X-Auth-Token");
  if (!token) throw Refusal(401, "There is no X-Auth-Token.");
  const std::string_view user = token->substr(0, token->find(':'));
  const std::string_view project = token->substr(std::min(token->size(), user.size() + 1));
  // The user is logged, and any other name may be a real token that was sent to the wrong service.
  Identity identity{.user = user == "admin" ? "admin" : "-",
                    .system_scope = headers.find("OpenStack-System-Scope") == "all"};
  if (!identity.system_scope) {
    identity.project = headers.find("X-Project-Id").value_or(project.empty() ? user : project);
  }
  for (const std::string_view role : openstack::comma_separated(
           headers.find("X-Roles").value_or(user == "admin" ? "admin" : ""))) {
    identity.roles.push_back(openstack::lower_case(role));
  }
  return identity;
}

// Every value must match, whichever of them the handler goes by.
bool asks_about_own_project(const Identity& caller, const http::Request& request) {
  bool asks = false;
  for (const auto& [name, value] : http::parse_query(request.query())) {
    if (name != "project_id") continue;
    if (value != caller.project || value.empty()) return false;
    asks = true;
  }
  return asks;
}

}  // namespace

Authenticator believe_headers() { return from_headers; }

Authenticator ask_keystone(const openstack::ConfigSection& options) {
  return [checker = std::make_shared<TokenChecker>(options)](const http::Request& request) {
    return checker->check(request);
  };
}

void authorize(const Identity& caller, std::string_view rule, const http::Request& request) {
  const auto is = [&](std::string_view role) { return std::ranges::count(caller.roles, role) > 0; };
  if (is("admin") || is("service")) return;
  if (is("reader") && request.method == "GET" && caller.system_scope) return;
  if (is("reader") && rule == kProjectUsagesRule && asks_about_own_project(caller, request)) return;
  throw refusal(403, "Policy does not allow placement:{} to be performed.", rule).without_vary();
}

}  // namespace berth::placement
