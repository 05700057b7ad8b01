#include "openstack/nova/filter.h"

namespace berth::nova {

// A host whose aggregates name flavors takes only those.
bool aggregate_type_affinity(const Host& host, const Request& request, const Config& /*config*/,
                             Remarks why) {
  constexpr std::string_view kKey = "instance_type";
  if (!host.metadata.contains(kKey)) return true;
  if (why) why.add("kept for {}, the flavor is '{}'", listed(host.tags(kKey)), request.flavor.name);
  return host.has_tag(kKey, request.flavor.name);
}

}  // namespace berth::nova
