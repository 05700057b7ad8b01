#include "openstack/nova/filter.h"

namespace berth::nova {

// The service is enabled, and up.
Verdict compute(const Host& host, const Request& /*request*/, const Config& config) {
  const Service& service = host.service;
  if (service.disabled) return {false, "the service is disabled"};
  if (service.forced_down) return {false, "the service is forced down"};
  if (service.reported_down) return {false, "the service is down"};
  return {service.seconds_since_heartbeat <= config.service_down_time,
          fmt::format("last heartbeat {}s ago, {}s allowed", service.seconds_since_heartbeat,
                      config.service_down_time)};
}

}  // namespace berth::nova
