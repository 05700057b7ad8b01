#include "openstack/nova/filter.h"

namespace berth::nova {

// The service is enabled, and up.
bool compute(const Host& host, const Request& /*request*/, const Config& config, Remarks why) {
  const Service& service = host.service;
  if (service.disabled) return why.fail("the service is disabled");
  if (service.forced_down) return why.fail("the service is forced down");
  if (service.reported_down) return why.fail("the service is down");
  why.add("last heartbeat {}s ago, {}s allowed", service.seconds_since_heartbeat,
          config.service_down_time);
  return service.seconds_since_heartbeat <= config.service_down_time;
}

}  // namespace berth::nova
