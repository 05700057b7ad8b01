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

}  // namespace berth::kube
