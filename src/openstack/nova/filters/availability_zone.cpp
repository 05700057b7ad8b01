#include "openstack/nova/filter.h"

namespace berth::nova {

// The host is in the zone that was asked for. One that no aggregate puts in a zone is in the
// default.
Verdict availability_zone(const Host& host, const Request& request, const Config& config) {
  if (request.zone.empty()) return {};
  std::set<std::string> zones = host.tags("availability_zone");
  if (zones.empty()) zones.insert(config.default_availability_zone);
  return {zones.contains(request.zone),
          fmt::format("in zone {}, asked for {}", listed(zones), request.zone)};
}

}  // namespace berth::nova
