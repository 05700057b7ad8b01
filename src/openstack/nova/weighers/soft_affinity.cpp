#include "openstack/nova/weigher.h"

namespace berth::nova {

// The more members of a soft-affinity group, the better.
double weigh_soft_affinity(const Host& host, const Request& request, const Config& /*config*/) {
  if (request.group.policy != Policy::kSoftAffinity) return 0;
  return static_cast<double>(request.group.members_on(host));
}

}  // namespace berth::nova
