#include "openstack/placement/cloud/records.h"

#include <algorithm>

namespace berth::placement {

Amount Inventory::capacity() const {
  // A ratio may be as high as 3e38. No sum of allocations comes near this bound.
  constexpr double kBound = 0x1p62;
  const double exact = static_cast<double>(total - reserved) * allocation_ratio;
  return static_cast<Amount>(std::clamp(exact, -kBound, kBound));
}

void Change::absorb(Change later) {
  later.names.merge(names);
  later.providers.merge(providers);
  later.consumers.merge(consumers);
  *this = std::move(later);
}

}  // namespace berth::placement
