#pragma once

#include <string>

#include "openstack/nova_live/databases.h"

namespace berth::nova {

// Shows this host's nova-scheduler as up in `services`, and makes its row if there is none. This is
// all that berth writes to Nova's databases.
void report_alive(Link& database, const std::string& host);

}  // namespace berth::nova
