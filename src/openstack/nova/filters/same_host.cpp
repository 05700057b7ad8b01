#include "openstack/nova/filter.h"

namespace berth::nova {

// The host holds one of the servers that the hint names.
Verdict same_host(const Host& host, const Request& request, const Config& /*config*/) {
  if (request.same_host.empty()) return {};
  const std::set<std::string> present = present_on(host, request.same_host);
  return {!present.empty(), "of those to join, it holds " + listed(present)};
}

}  // namespace berth::nova
