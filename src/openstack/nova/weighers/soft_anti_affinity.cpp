#include "openstack/nova/weigher.h"

namespace berth::nova {

// The fewer members of a soft-anti-affinity group, the better.
double weigh_soft_anti_affinity(const Host& host, const Request& request,
                                const Config& /*config*/) {
  if (request.group.policy != Policy::kSoftAntiAffinity) return 0;
  return static_cast<double>(-request.group.members_on(host));
}

}  // namespace berth::nova
