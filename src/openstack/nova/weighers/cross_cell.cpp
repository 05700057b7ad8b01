#include "openstack/nova/weigher.h"

namespace berth::nova {

// A server that may move to another of Nova's cells would rather stay in its own.
double weigh_cross_cell(const Host& host, const Request& request, const Config& /*config*/) {
  if (request.home_cell.empty()) return 0;
  return host.cell_uuid == request.home_cell ? 1 : -1;
}

}  // namespace berth::nova
