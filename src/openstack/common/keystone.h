#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/client.h"

namespace berth::openstack {

// Whom a token stands for.
struct Identity {
  std::string user;
  std::string project;  // Empty unless the token is scoped to one.
  bool system_scope = false;
  std::vector<std::string> roles;  // In lower case.
  std::chrono::system_clock::time_point expires = std::chrono::system_clock::time_point::max();
};

// Looks up an option by its name in `[keystone_authtoken]`, such as `auth_url` or `username`.
using AuthOptions = std::function<std::optional<std::string>(std::string_view option)>;

// The same options as the `OS_*` variables give them.
std::optional<std::string> from_environment(std::string_view option);

// How to reach servers: the authorities to trust, and a client certificate.
http::ClientOptions client_options(const AuthOptions& options);

// A login to Keystone, by password or application credential. Any thread may use it.
// Throws ServerError when Keystone cannot be reached, or refuses the login.
class Keystone {
 public:
  // Throws InputError if the options are incomplete. Sends nothing yet.
  explicit Keystone(const AuthOptions& options);

  // Our own, renewed before it expires.
  std::string token();
  // Nothing if Keystone does not know the token, or it has expired.
  std::optional<Identity> validate(std::string_view subject);

 private:
  void forget(const std::string& refused);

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
