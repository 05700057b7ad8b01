#include "openstack/nova/filter.h"

namespace berth::nova {

// The host holds none of the servers that the hint names.
bool different_host(const Host& host, const Request& request, const Config& /*config*/,
                    Remarks why) {
  if (request.different_host.empty()) return true;
  const std::set<std::string> present = present_on(host, request.different_host);
  if (why) why.add("of those to avoid, it holds {}", listed(present));
  return present.empty();
}

}  // namespace berth::nova
