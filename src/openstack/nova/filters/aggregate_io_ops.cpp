#include "openstack/nova/filter.h"

namespace berth::nova {

// As IoOpsFilter, with the lowest limit that the host's aggregates set.
bool aggregate_io_ops(const Host& host, const Request& /*request*/, const Config& config,
                      Remarks why) {
  return below_limit("num_io_ops", host.num_io_ops,
                     host.least_integer("max_io_ops_per_host").value_or(config.max_io_ops_per_host),
                     why);
}

}  // namespace berth::nova
