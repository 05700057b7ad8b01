#include "kube/cluster/free_devices.h"

namespace berth::kube {

FreeDevices::FreeDevices(const Cluster& cluster, DeviceIndex& index, const DeviceOption& option)
    : cluster_(cluster), index_(index), option_(option) {
  if (const auto* of_class = cluster.catalog().find<DeviceClass>(option.device_class)) {
    matcher_.emplace(index, *of_class, option);
  }
}

std::int64_t FreeDevices::count(HostId host, bool with_taken) const {
  constexpr Sifting::Step kPassed = Sifting::Step::kPassed;
  if (!matcher_) return 0;
  std::int64_t found = 0;
  for (const PoolOffer& offer : index_.offers_to(host)) {
    for (const DeviceShelf* shelf : offer.shelves) {
      for (const DeviceUnit& unit : shelf->units) {
        if ((!with_taken && sift_use(option_, *offer.pool, unit, cluster_.features()) != kPassed) ||
            matcher_->sift(*shelf, unit).step != kPassed) {
          continue;
        }
        if (is_shareable(*unit.device, cluster_.features())) return kCountless;
        ++found;
      }
    }
  }
  return found;
}

}  // namespace berth::kube
