#include "openstack/nova/filter.h"

namespace berth::nova {

// The host's address is in the range that the hints `build_near_host_ip` and `cidr` give.
bool simple_cidr_affinity(const Host& host, const Request& request, const Config& /*config*/,
                          Remarks why) {
  if (!request.near) return true;
  if (host.host_ip.empty()) return why.fail("its host_ip is not known");
  why.add("host_ip {}, wanted in {}", host.host_ip, request.near->str());
  return request.near->contains(host.host_ip);
}

}  // namespace berth::nova
