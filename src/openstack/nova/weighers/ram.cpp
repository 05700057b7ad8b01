#include "openstack/nova/weigher.h"

namespace berth::nova {

// Free memory.
double weigh_ram(const Host& host, const Request& /*request*/, const Config& /*config*/) {
  return static_cast<double>(host.free_ram_mb);
}

}  // namespace berth::nova
