#include "openstack/nova/weigher.h"

namespace berth::nova {

// Free disk.
double weigh_disk(const Host& host, const Request& /*request*/, const Config& /*config*/) {
  return static_cast<double>(host.free_disk_mb);
}

}  // namespace berth::nova
