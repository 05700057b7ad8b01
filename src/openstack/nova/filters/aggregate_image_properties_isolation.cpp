#include "openstack/nova/filter.h"
#include "openstack/nova/image.h"

namespace berth::nova {

// Where the image and the host's aggregates both have a property, they agree.
bool aggregate_image_properties_isolation(const Host& host, const Request& request,
                                          const Config& config, Remarks why) {
  const std::string& space = config.aggregate_image_properties_isolation_namespace;
  const std::string prefix =
      space.empty() ? "" : space + config.aggregate_image_properties_isolation_separator;
  for (const auto& [key, values] : host.metadata) {
    const std::string_view wanted = request.image_property(key);
    if (!key.starts_with(prefix) || !is_set_image_property(key, wanted)) continue;
    const std::string offered = why ? listed(host.tags(key)) : "";
    if (!host.has_tag(key, wanted)) {
      return why.fail("{} is {}, the image has '{}'", key, offered, wanted);
    }
    why.add("{} is {}, the image has '{}'", key, offered, wanted);
  }
  return true;
}

}  // namespace berth::nova
