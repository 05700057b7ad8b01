#include "openstack/nova/filter.h"

namespace berth::nova {

// The host matches the `query` hint.
Verdict json(const Host& host, const Request& request, const Config& /*config*/) {
  if (!request.query) return {};
  return {request.query->matches(host), request.query->describe(host)};
}

}  // namespace berth::nova
