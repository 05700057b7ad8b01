#include "openstack/nova/filter.h"
#include "openstack/nova/hardware/pci.h"

namespace berth::nova {

// The host has the devices, in whichever cells.
bool pci_passthrough(const Host& host, const Request& request, const Config& /*config*/,
                     Remarks why) {
  return request.pci_requests.empty() ||
         devices_left(host.pci_pools, request.pci_requests, {}, why).has_value();
}

}  // namespace berth::nova
