#pragma once

#include <span>

#include "openstack/nova/hardware/topology.h"
#include "openstack/nova/remarks.h"

namespace berth::nova {

// The cells of a host, and which of them a server is in. With none, devices may be anywhere.
struct Whereabouts {
  std::span<const NumaCell> all;
  std::span<const NumaCell* const> chosen;
};

// How many devices each pool has left after the requests have taken theirs, one request after
// another. nullopt if one finds too few.
std::optional<std::vector<std::int64_t>> devices_left(std::span<const PciPool> pools,
                                                      std::span<const PciRequest> requests,
                                                      const Whereabouts& where, Remarks why);

}  // namespace berth::nova
