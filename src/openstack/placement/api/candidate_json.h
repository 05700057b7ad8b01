#pragma once

#include <string>

#include "openstack/placement/api/call.h"
#include "openstack/placement/cloud/candidates.h"

namespace berth::placement {

// The body of GET /allocation_candidates, in the form of the call's version.
std::string candidates_as_json(const Call& call, const Cloud& cloud, const Candidates& candidates);

}  // namespace berth::placement
