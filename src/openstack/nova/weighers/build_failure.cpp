#include "openstack/nova/weigher.h"

namespace berth::nova {

// Recent failed builds. They count against a host.
double weigh_build_failure(const Host& host, const Request& /*request*/, const Config& /*config*/) {
  return static_cast<double>(host.failed_builds);
}

}  // namespace berth::nova
