#include "openstack/nova/filter.h"

namespace berth::nova {

// Every host passes.
bool all_hosts(const Host& /*host*/, const Request& /*request*/, const Config& /*config*/,
               Remarks /*why*/) {
  return true;
}

}  // namespace berth::nova
