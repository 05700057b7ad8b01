#pragma once

#include "kube/live/expiring.h"
#include "kube/live/trust.h"

namespace berth::kube {

// Finds out who calls the secure port, by a front proxy's headers, a client certificate or a token,
// and asks the API server what they may see. Any thread may use it.
class Doorkeeper {
 public:
  struct Settings {
    Access authentication;
    Access authorization;
    TrustSource::Settings trust;
    // Paths for anyone. One that ends in * is a prefix.
    std::vector<std::string> open_paths;
    // For how long the API server's answers are kept.
    Clock::duration token_life{};
    Clock::duration permission_life{};
    Clock::duration denial_life{};
  };

  // Throws InputError.
  explicit Doorkeeper(Settings settings);

  TrustSource& trust() { return trust_; }
  // 200, 401 or 403. Throws ServerError if the API server cannot be asked.
  int check(const http::Request& request);

  // Nobody, if the name is empty.
  struct User {
    std::string name;
    std::string uid;
    std::vector<std::string> groups;
    std::map<std::string, std::vector<std::string>> extra;
  };

 private:
  User identify(const http::Request& request);
  User review_token(const std::string& token);
  bool may_get(const User& user, std::string_view path);

  const Settings settings_;
  ApiClient authentication_;
  ApiClient authorization_;
  TrustSource trust_;
  Expiring<User> tokens_;
  Expiring<bool> permissions_;
};

}  // namespace berth::kube
