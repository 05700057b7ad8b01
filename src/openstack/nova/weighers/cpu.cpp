#include "openstack/nova/weigher.h"

namespace berth::nova {

// Free vCPUs, overcommitment included.
double weigh_cpu(const Host& host, const Request& /*request*/, const Config& /*config*/) {
  return static_cast<double>(host.vcpus_total) * host.cpu_allocation_ratio -
         static_cast<double>(host.vcpus_used);
}

}  // namespace berth::nova
