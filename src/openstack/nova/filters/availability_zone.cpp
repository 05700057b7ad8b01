#include "openstack/nova/filter.h"

namespace berth::nova {

// The host is in the zone that was asked for. One that no aggregate puts in a zone is in the
// default.
bool availability_zone(const Host& host, const Request& request, const Config& config,
                       Remarks why) {
  constexpr std::string_view kKey = "availability_zone";
  if (request.zone.empty()) return true;
  const std::string& fallback = config.default_availability_zone;
  const bool has_zone = host.metadata.contains(kKey);
  if (why) {
    why.add("in zone {}, asked for {}", has_zone ? listed(host.tags(kKey)) : fallback,
            request.zone);
  }
  return has_zone ? host.has_tag(kKey, request.zone) : request.zone == fallback;
}

}  // namespace berth::nova
