#include "openstack/nova/extra_spec.h"
#include "openstack/nova/filter.h"

namespace berth::nova {

// The metadata of the host's aggregates meets the flavor's specs of this scope, and those of none.
bool aggregate_instance_extra_specs(const Host& host, const Request& request,
                                    const Config& /*config*/, Remarks why) {
  constexpr std::string_view kScope = "aggregate_instance_extra_specs:";
  for (const auto& [key, spec] : request.flavor.extra_specs) {
    const bool scoped = key.starts_with(kScope);
    if (!scoped && key.find(':') != key.npos) continue;
    const std::string_view name = std::string_view(key).substr(scoped ? kScope.size() : 0);
    const auto meets = [&wanted = spec](std::string_view value) {
      return meets_spec(value, wanted);
    };
    const std::string values = why ? listed(host.tags(name)) : "";
    if (!host.any_tag(name, meets)) return why.fail("{} is {}, wanted '{}'", name, values, spec);
    why.add("{} is {}, wanted '{}'", name, values, spec);
  }
  return true;
}

}  // namespace berth::nova
