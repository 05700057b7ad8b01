#include "openstack/nova/filter.h"

namespace berth::nova {

// A host whose aggregates name projects takes only those.
Verdict aggregate_multi_tenancy_isolation(const Host& host, const Request& request,
                                          const Config& /*config*/) {
  const std::set<std::string> projects = host.tags("filter_tenant_id");
  if (projects.empty()) return {};
  return {projects.contains(request.project_id),
          fmt::format("kept for {}, the project is '{}'", listed(projects), request.project_id)};
}

}  // namespace berth::nova
