#include <fmt/core.h>

#include "base/error.h"
#include "openstack/nova/weigher.h"

namespace berth::nova {

// A weighted sum of what the host's monitors report.
double weigh_metrics(const Host& host, const Request& /*request*/, const Config& config) {
  double sum = 0;
  for (const auto& [name, factor] : config.metrics_weight_setting) {
    if (const auto found = host.metrics.find(name); found != host.metrics.end()) {
      sum += static_cast<double>(found->second) * factor;
    } else if (config.metrics_required) {
      throw InputError(
          fmt::format("MetricsWeigher: {} does not report {}. Enable MetricsFilter, or set "
                      "required to false in [metrics]",
                      host.hypervisor_hostname, name));
    } else if (factor * weigher_named("MetricsWeigher").multiplier(host, config) != 0) {
      return config.metrics_weight_of_unavailable;
    }
  }
  return sum;
}

}  // namespace berth::nova
