#pragma once

#include "openstack/nova/input/record.h"
#include "openstack/nova/scenario.h"

// These throw FieldError.
namespace berth::nova {

// Its `host` is empty if the record does not say, and a ratio is 0. Both add to `unread` what they
// pass over in the mappings inside the record.
Host read_host(const Record& record, std::set<std::string>& unread);
Stock read_stock(const Record& record, const Host& host, std::set<std::string>& unread);
// Gives the ratios that are 0 those of the options.
void fill_ratios(Host& host, const Config& config);
// A service that is disabled or down in `known` stays so, whatever the record says.
Service read_service(const Record& record, const Service& known = {});

}  // namespace berth::nova
