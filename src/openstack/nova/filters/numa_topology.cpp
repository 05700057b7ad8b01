#include "openstack/nova/filter.h"
#include "openstack/nova/hardware/numa_fit.h"

namespace berth::nova {
namespace {

// Here the image's `require` counts even though the flavor's `prefer` has overruled it.
bool insists_on_threads(const Request& request) {
  return (request.extra_spec("hw:cpu_thread_policy") == "require" ||
          request.image_property("hw_cpu_thread_policy") == "require") &&
         (request.extra_spec("hw:cpu_policy") == "dedicated" ||
          request.image_property("hw_cpu_policy") == "dedicated");
}

}  // namespace

// Each of the server's cells has one of the host's, near to its devices and networks.
bool numa_topology(const Host& host, const Request& request, const Config& config, Remarks why) {
  if (request.numa_cells.empty()) return true;
  if (!host.numa_cells.empty() && request.numa_cells.front().is_pinned() &&
      !has_hyperthreads(host.numa_cells) && insists_on_threads(request)) {
    return why.fail("its cores have no sibling threads, which the thread policy require needs");
  }
  const NumaLimits limits{host.cpu_allocation_ratio, host.ram_allocation_ratio};
  return fit_numa(host, request, config, limits, why).has_value();
}

}  // namespace berth::nova
