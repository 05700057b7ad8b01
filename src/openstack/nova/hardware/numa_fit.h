#pragma once

#include "openstack/nova/config.h"
#include "openstack/nova/hardware/topology.h"
#include "openstack/nova/host.h"
#include "openstack/nova/remarks.h"
#include "openstack/nova/request.h"

namespace berth::nova {

// The server's cells, each with the size of page that it got, and the host's cell for each.
struct NumaFit {
  std::vector<GuestCell> guests;
  std::vector<const NumaCell*> cells;
};

// The first way, in Nova's order, to give each of the server's cells one of the host's, near enough
// to its devices and networks. The request must have cells.
std::optional<NumaFit> fit_numa(const Host& host, const Request& request, const Config& config,
                                const std::optional<NumaLimits>& limits, Remarks why);

}  // namespace berth::nova
