#include "openstack/nova/filter.h"

namespace berth::nova {

// The host is not busy with too many builds, resizes and snapshots.
bool io_ops(const Host& host, const Request& /*request*/, const Config& config, Remarks why) {
  return below_limit("num_io_ops", host.num_io_ops, config.max_io_ops_per_host, why);
}

}  // namespace berth::nova
