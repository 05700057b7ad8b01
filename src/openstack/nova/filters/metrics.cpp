#include "openstack/nova/filter.h"

namespace berth::nova {

// The host reports every metric that MetricsWeigher is set to weigh.
bool metrics(const Host& host, const Request& /*request*/, const Config& config, Remarks why) {
  for (const auto& [name, factor] : config.metrics_weight_setting) {
    const auto found = host.metrics.find(name);
    if (found == host.metrics.end()) return why.fail("it does not report {}", name);
    why.add("{} is {}", name, found->second);
  }
  return true;
}

}  // namespace berth::nova
