#include "openstack/nova/filter.h"

namespace berth::nova {

// Isolated images run only on isolated hosts, and by default nothing else does.
bool isolated_hosts(const Host& host, const Request& request, const Config& config, Remarks why) {
  const bool host_is = config.isolated_hosts.contains(host.host);
  const bool image_is = config.isolated_images.contains(request.image_id);
  if (!host_is && !image_is) return true;
  why.add("the host is {}isolated, and the image is{}", host_is ? "" : "not ",
          image_is ? "" : " not");
  return host_is && (image_is || !config.restrict_isolated_hosts_to_isolated_images);
}

}  // namespace berth::nova
