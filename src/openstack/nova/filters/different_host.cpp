#include "openstack/nova/filter.h"

namespace berth::nova {

// The host holds none of the servers that the hint names.
Verdict different_host(const Host& host, const Request& request, const Config& /*config*/) {
  if (request.different_host.empty()) return {};
  const std::set<std::string> present = present_on(host, request.different_host);
  return {present.empty(), "of those to avoid, it holds " + listed(present)};
}

}  // namespace berth::nova
