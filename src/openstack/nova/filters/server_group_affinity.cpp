#include "openstack/nova/filter.h"

namespace berth::nova {

// The host holds a member of the group, unless none does yet.
Verdict server_group_affinity(const Host& host, const Request& request, const Config& /*config*/) {
  const ServerGroup& group = request.group;
  if (group.policy != Policy::kAffinity || group.hosts.empty()) return {};
  return {group.hosts.contains(host.host), "the group is on " + listed(group.hosts)};
}

}  // namespace berth::nova
