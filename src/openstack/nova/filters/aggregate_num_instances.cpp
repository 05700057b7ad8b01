#include "openstack/nova/filter.h"

namespace berth::nova {

// As NumInstancesFilter, with the lowest limit that the host's aggregates set.
bool aggregate_num_instances(const Host& host, const Request& /*request*/, const Config& config,
                             Remarks why) {
  return below_limit(
      "num_instances", host.num_instances,
      host.least_integer("max_instances_per_host").value_or(config.max_instances_per_host), why);
}

}  // namespace berth::nova
