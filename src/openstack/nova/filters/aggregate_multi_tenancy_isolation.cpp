#include "openstack/nova/filter.h"

namespace berth::nova {

// A host whose aggregates name projects takes only those. From Nova 30, the key may have a suffix.
bool aggregate_multi_tenancy_isolation(const Host& host, const Request& request,
                                       const Config& config, Remarks why) {
  constexpr std::string_view kKey = "filter_tenant_id";
  bool is_kept = false;
  bool is_welcome = false;
  std::set<std::string> projects;
  for (const auto& [key, values] : host.metadata) {
    if (config.release >= 30 ? !key.starts_with(kKey) : key != kKey) continue;
    is_kept = true;
    is_welcome |= host.has_tag(key, request.project_id);
    if (why) projects.merge(host.tags(key));
  }
  if (!is_kept) return true;
  if (why) why.add("kept for {}, the project is '{}'", listed(projects), request.project_id);
  return is_welcome;
}

}  // namespace berth::nova
