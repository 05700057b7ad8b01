#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "http/message.h"
#include "openstack/common/config_file.h"
#include "openstack/common/keystone.h"

namespace berth::placement {

// Says who sent a request, from its head alone. Any thread may use it.
class Authenticator {
 public:
  enum class Acquaintance : std::uint8_t { kNoToken, kUnchecked, kKnown };

  virtual ~Authenticator() = default;

  // What can be told without asking anyone.
  virtual Acquaintance recognize(const http::Request& request) = 0;
  // `path` is decoded, and has the service's prefix. Throws a Refusal of 401, or ServerError if it
  // cannot tell.
  virtual openstack::Identity identify(const http::Request& request, std::string_view path) = 0;
};

// `noauth2`: the caller is whoever its headers say.
std::unique_ptr<Authenticator> believe_headers();
// Only tokens count, as in keystonemiddleware, whose `[keystone_authtoken]` it reads.
std::unique_ptr<Authenticator> ask_keystone(const openstack::ConfigFile& config);

}  // namespace berth::placement
