#include "openstack/nova/filter.h"

namespace berth::nova {

// The host has room for one more of the group. A server that is resized may stay where it is.
Verdict server_group_anti_affinity(const Host& host, const Request& request,
                                   const Config& /*config*/) {
  const ServerGroup& group = request.group;
  if (group.policy != Policy::kAntiAffinity) return {};
  if (host.holds(request.instance_uuid)) return {true, "the server is here already"};
  return below_limit("group members", group.members_on(host), group.max_server_per_host);
}

}  // namespace berth::nova
