#include <algorithm>

#include "openstack/nova/weigher.h"

namespace berth::nova {

// The fewer free devices, the better, so that hosts with many are kept for servers that need them.
double weigh_pci(const Host& host, const Request& /*request*/, const Config& /*config*/) {
  constexpr std::int64_t kMostCounted = 99;
  std::int64_t free = 0;
  for (const PciPool& pool : host.pci_pools) free += pool.count;
  return static_cast<double>(-std::min(free, kMostCounted));
}

}  // namespace berth::nova
