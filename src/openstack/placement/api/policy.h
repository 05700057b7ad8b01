#pragma once

#include <string_view>

#include "http/message.h"
#include "openstack/common/config_file.h"
#include "openstack/common/config_search.h"
#include "openstack/common/keystone.h"

namespace berth::placement {

// Placement's default policy, which is the only one that berth enforces. The two switches are those
// of `[oslo_policy]`.
struct Policy {
  bool enforce_scope = false;
  bool enforce_new_defaults = false;

  // Throws a Refusal of 403.
  void authorize(const openstack::Identity& caller, std::string_view rule,
                 const http::Request& request) const;
};

Policy read_policy(const openstack::ConfigFile& config);

// Throws InputError if a file that oslo.policy would load changes the default policy.
void refuse_custom_policy(const openstack::ConfigFile& config,
                          const openstack::ConfigPlaces& places);

}  // namespace berth::placement
