#pragma once

#include <functional>
#include <string_view>

#include "http/message.h"
#include "openstack/common/config_file.h"
#include "openstack/common/keystone.h"

namespace berth::placement {

// Says who sent a request. Throws a Refusal of 401, or ServerError if it cannot tell.
using Authenticator = std::function<openstack::Identity(const http::Request&)>;

// `noauth2`: the caller is whoever its headers say.
Authenticator believe_headers();
// Only the token counts. The options are those of `[keystone_authtoken]`.
Authenticator ask_keystone(const openstack::ConfigSection& options);

// The default policy. Throws a Refusal of 403.
void authorize(const openstack::Identity& caller, std::string_view rule,
               const http::Request& request);

}  // namespace berth::placement
