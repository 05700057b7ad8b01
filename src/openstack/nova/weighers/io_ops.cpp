#include "openstack/nova/weigher.h"

namespace berth::nova {

// Builds, resizes and snapshots under way. The default multiplier is negative.
double weigh_io_ops(const Host& host, const Request& /*request*/, const Config& /*config*/) {
  return static_cast<double>(host.num_io_ops);
}

}  // namespace berth::nova
