#pragma once

#include "openstack/nova/input/record.h"
#include "openstack/nova/scenario.h"

// These throw FieldError.
namespace berth::nova {

// Its `host` is empty if the record does not say, and a ratio is 0.
Host read_host(const Record& record);
Stock read_stock(const Record& record, const Host& host);
Service read_service(const Record& record);

}  // namespace berth::nova
