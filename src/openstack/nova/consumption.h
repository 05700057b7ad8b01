#pragma once

#include <optional>

#include "openstack/nova/config.h"
#include "openstack/nova/host.h"
#include "openstack/nova/request.h"

// `filtered` is false if forcing or a rebuild skipped the filters.
namespace berth::nova {

// What NUMATopologyFilter hands on to nova-compute, if it has checked the server's cells.
std::optional<NumaLimits> numa_limits(const Host& host, const Request& request,
                                      const Config& config, bool filtered);

// Takes one server's memory, disk, CPUs, cells and devices from the host, and counts it. Cells or
// devices that do not fit, because no filter checked them, are left as they are.
void consume(Host& host, const Request& request, const Config& config, bool filtered);

}  // namespace berth::nova
