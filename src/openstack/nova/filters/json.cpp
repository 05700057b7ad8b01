#include "openstack/nova/filter.h"

namespace berth::nova {

// The host matches the `query` hint.
bool json(const Host& host, const Request& request, const Config& /*config*/, Remarks why) {
  if (!request.query) return true;
  if (why) why.add("{}", request.query->describe(host));
  return request.query->matches(host);
}

}  // namespace berth::nova
