#include "kube/model/policy.h"

namespace berth::kube {

QuotaAmounts quota_cost(const Claim& claim) {
  const Quantity one = Quantity::from_units(1);
  QuotaAmounts cost{{"persistentvolumeclaims", one},
                    {"count/persistentvolumeclaims", one},
                    {"requests.storage", claim.spec.size}};
  if (!claim.storage_class().empty()) {
    const std::string prefix = claim.storage_class().str() + ".storageclass.storage.k8s.io/";
    cost[prefix + "persistentvolumeclaims"] = one;
    cost[prefix + "requests.storage"] = claim.spec.size;
  }
  return cost;
}

// Whichever option of a request is met, it stays within what is charged.
QuotaAmounts quota_cost(const DeviceClaimSpec& claim) {
  QuotaAmounts cost{{"count/resourceclaims.resource.k8s.io", Quantity::from_units(1)}};
  for (const DeviceRequest& request : claim.requests) {
    std::map<Symbol, std::int64_t> most;
    for (const DeviceOption& option : request.options) {
      std::int64_t& count = most[option.device_class];
      count = std::max(count, option.count.value_or(kMostClaimDevices));
    }
    for (const auto& [device_class, count] : most) {
      cost[device_class.str() + ".deviceclass.resource.k8s.io/devices"] +=
          Quantity::from_units(count);
    }
  }
  return cost;
}

}  // namespace berth::kube
