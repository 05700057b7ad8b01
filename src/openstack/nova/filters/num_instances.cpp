#include "openstack/nova/filter.h"

namespace berth::nova {

// The host has room for one more server, by count.
bool num_instances(const Host& host, const Request& /*request*/, const Config& config,
                   Remarks why) {
  return below_limit("num_instances", host.num_instances, config.max_instances_per_host, why);
}

}  // namespace berth::nova
