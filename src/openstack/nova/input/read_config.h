#pragma once

#include "document/value.h"
#include "openstack/common/config_file.h"
#include "openstack/nova/config.h"

// Each of the readers changes only the options that its source sets, and throws InputError.
namespace berth::nova {

Config default_config();
// Sets the release, and with it the weighers that `all_weighers` stands for.
void follow_release(Config& config, std::int64_t release);

void read_config(const openstack::ConfigFile& nova_conf, Config& config);
// The input's `config`, which has no sections.
void read_config(Value options, Config& config);

}  // namespace berth::nova
