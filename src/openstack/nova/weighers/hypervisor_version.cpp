#include "openstack/nova/weigher.h"

namespace berth::nova {

// The newer, the better.
double weigh_hypervisor_version(const Host& host, const Request& /*request*/,
                                const Config& /*config*/) {
  return static_cast<double>(host.hypervisor_version);
}

}  // namespace berth::nova
