#include "openstack/nova/filter.h"

namespace berth::nova {

// The host has room for one more of the group. A server that is resized may stay where it is.
bool server_group_anti_affinity(const Host& host, const Request& request, const Config& /*config*/,
                                Remarks why) {
  const ServerGroup& group = request.group;
  if (group.policy != Policy::kAntiAffinity) return true;
  if (host.holds(request.instance_uuid)) {
    why.add("the server is here already");
    return true;
  }
  return below_limit("group members", group.members_on(host), group.max_server_per_host, why);
}

}  // namespace berth::nova
