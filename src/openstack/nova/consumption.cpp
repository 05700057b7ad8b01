#include "openstack/nova/consumption.h"

#include "openstack/nova/filter.h"
#include "openstack/nova/hardware/cell_fit.h"
#include "openstack/nova/hardware/numa_fit.h"
#include "openstack/nova/hardware/pci.h"

namespace berth::nova {

std::optional<NumaLimits> numa_limits(const Host& host, const Request& request,
                                      const Config& config, bool filtered) {
  if (!filtered || request.numa_cells.empty() || !is_enabled(numa_topology, config)) {
    return std::nullopt;
  }
  return NumaLimits{host.cpu_allocation_ratio, host.ram_allocation_ratio};
}

void consume(Host& host, const Request& request, const Config& config, bool filtered) {
  const Flavor& flavor = request.flavor;
  host.free_ram_mb -= flavor.memory_mb;
  host.free_disk_mb -= (flavor.root_gb + flavor.ephemeral_gb) * kMbPerGb;
  host.vcpus_used += flavor.vcpus;
  ++host.num_instances;
  ++host.num_io_ops;

  NumaFit fit;
  if (!request.numa_cells.empty()) {
    const std::optional<NumaLimits> limits = numa_limits(host, request, config, filtered);
    fit = fit_numa(host, request, config, limits, {}).value_or(NumaFit());
  }
  for (std::size_t at = 0; at < fit.cells.size(); ++at) {
    occupy_cell(host.numa_cells[fit.cells[at] - host.numa_cells.data()], fit.guests[at]);
  }
  const Whereabouts where{host.numa_cells, fit.cells};
  if (const auto left = devices_left(host.pci_pools, request.pci_requests, where, {})) {
    for (std::size_t row = 0; row < left->size(); ++row) host.pci_pools[row].count = (*left)[row];
  }
}

}  // namespace berth::nova
