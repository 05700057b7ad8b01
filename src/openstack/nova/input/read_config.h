#pragma once

#include "document/value.h"
#include "openstack/common/config_file.h"
#include "openstack/nova/config.h"

// Each of the readers changes only the options that its source sets, and throws InputError.
namespace berth::nova {

Config default_config();

void read_config(const openstack::ConfigFile& nova_conf, Config& config);
// The input's `config`, which has no sections.
void read_config(Value options, Config& config);

}  // namespace berth::nova
