#pragma once

#include <string_view>

#include "openstack/common/keystone.h"

namespace berth::openstack {

// The login that the `openstack` client would use: that of the named cloud, or else of OS_CLOUD, in
// clouds.yaml and secure.yaml. With neither, that of the `OS_*` variables. Throws InputError, which
// never quotes a value.
AuthOptions client_login(std::string_view cloud);

}  // namespace berth::openstack
