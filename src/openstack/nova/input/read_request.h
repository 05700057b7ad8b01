#pragma once

#include "openstack/nova/input/record.h"
#include "openstack/nova/request.h"

// These throw FieldError.
namespace berth::nova {

Flavor read_flavor(const Record& record);

// A flavor that is given by name comes out with only that.
Request read_request(const Record& record);

}  // namespace berth::nova
