#include "openstack/nova/weigher.h"

namespace berth::nova {

// Servers on the host. A multiplier above 0 packs them, and one below spreads them.
double weigh_num_instances(const Host& host, const Request& /*request*/, const Config& /*config*/) {
  return static_cast<double>(host.num_instances);
}

}  // namespace berth::nova
