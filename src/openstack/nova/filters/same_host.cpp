#include "openstack/nova/filter.h"

namespace berth::nova {

// The host holds one of the servers that the hint names.
bool same_host(const Host& host, const Request& request, const Config& /*config*/, Remarks why) {
  if (request.same_host.empty()) return true;
  const std::set<std::string> present = present_on(host, request.same_host);
  if (why) why.add("of those to join, it holds {}", listed(present));
  return !present.empty();
}

}  // namespace berth::nova
