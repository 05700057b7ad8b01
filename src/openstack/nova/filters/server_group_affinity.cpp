#include "openstack/nova/filter.h"

namespace berth::nova {

// The host holds a member of the group, unless none does yet.
bool server_group_affinity(const Host& host, const Request& request, const Config& /*config*/,
                           Remarks why) {
  const ServerGroup& group = request.group;
  if (group.policy != Policy::kAffinity || group.hosts.empty()) return true;
  if (why) why.add("the group is on {}", listed(group.hosts));
  return group.hosts.contains(host.host);
}

}  // namespace berth::nova
