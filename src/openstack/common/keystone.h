#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/client.h"

namespace berth::openstack {

// One kind of request that an application credential is restricted to.
struct AccessRule {
  std::string service;
  std::string method;
  std::string path;  // `*` and `{name}` stand for one segment, and `**` for anything.

  bool covers(std::string_view request_path) const;
};

// Whom a token stands for.
struct Identity {
  enum class Scope : std::uint8_t { kProject, kDomain, kSystem };

  bool has_role(std::string_view role) const;

  std::string user;
  std::string project;             // Empty unless the token is scoped to one.
  Scope scope = Scope::kProject;   // Also that of an unscoped token, which has no roles.
  std::vector<std::string> roles;  // In lower case.
  std::optional<std::vector<AccessRule>> access_rules;
  std::chrono::system_clock::time_point expires = std::chrono::system_clock::time_point::max();
};

// Looks up an option by its name in `[keystone_authtoken]`, such as `auth_url` or `username`.
using AuthOptions = std::function<std::optional<std::string>(std::string_view option)>;

// The same options as the `OS_*` variables give them.
std::optional<std::string> from_environment(std::string_view option);

// How to reach servers: the authorities to trust, and a client certificate.
http::ClientOptions client_options(const AuthOptions& options);

// The URL of version 3 of Keystone's API, with no slash at its end.
std::string identity_url(std::string auth_url);

struct Patience {
  std::chrono::seconds timeout{15};
  // Of a request that got no answer. None begins once the timeout has passed.
  std::int64_t retries = 3;
};

// A login to Keystone, by password or application credential. Any thread may use it.
// Throws ServerError when Keystone cannot be reached, or refuses the login.
class Keystone {
 public:
  // Throws InputError if the options are incomplete. Sends nothing yet.
  explicit Keystone(const AuthOptions& options, Patience patience = {});

  // Our own, renewed before it expires.
  std::string token();
  // After a service has refused it, so that the next is new.
  void forget(const std::string& refused);
  // nullopt if Keystone does not know the token. It may still know one that has lately expired. The
  // caller must enforce the identity's access rules.
  std::optional<Identity> validate(std::string_view subject, bool allow_expired);

 private:
  http::Response send(const http::Request& request);

  Patience patience_;
  std::string tokens_url_;
  std::string login_;
  http::Client client_;
  std::mutex mutex_;
  std::string token_;
  std::chrono::system_clock::time_point renew_at_;
  // A failed login is not repeated at once, so that those who waited for it do not each wait again.
  std::string failure_;
};

}  // namespace berth::openstack
