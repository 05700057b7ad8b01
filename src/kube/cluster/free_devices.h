#pragma once

#include "kube/cluster/device_sieve.h"

namespace berth::kube {

// Counts the devices that one option of a request could have, whatever else is asked for.
class FreeDevices {
 public:
  // What a node has if a device can be shared, as that may serve any number of claims.
  static constexpr std::int64_t kCountless = std::numeric_limits<std::int32_t>::max();

  // All must outlive it. If the option's class is missing, no node has any.
  FreeDevices(const Cluster& cluster, DeviceIndex& index, const DeviceOption& option);

  std::int64_t on(HostId host) const { return count(host, false); }
  // The same with those that are in use.
  std::int64_t with_taken_on(HostId host) const { return count(host, true); }

 private:
  std::int64_t count(HostId host, bool with_taken) const;

  const Cluster& cluster_;
  DeviceIndex& index_;
  const DeviceOption& option_;
  std::optional<DeviceMatcher> matcher_;
};

}  // namespace berth::kube
