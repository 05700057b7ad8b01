#include "openstack/nova/weigher.h"

namespace berth::nova {

// How many properties the image shares with those of the servers on the host, counted for each.
double weigh_image_properties(const Host& host, const Request& request, const Config& config) {
  if (!weighs_images(config)) return 0;
  const WeightSetting& setting = config.image_props_weight_setting;
  double sum = 0;
  for (const auto& [property, servers] : host.image_properties) {
    if (request.image_property(property.first) != property.second) continue;
    double factor = setting.empty() ? 1 : 0;
    for (const auto& [name, given] : setting) {
      if (name == property.first) factor = given;
    }
    sum += factor * static_cast<double>(servers);
  }
  return sum;
}

}  // namespace berth::nova
