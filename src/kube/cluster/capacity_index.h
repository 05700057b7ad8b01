#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/cluster/places.h"
#include "ledger/aligned.h"

namespace berth::kube {

// Where the volumes of one storage class can be made, by what its driver reports. It is good until
// a CSIStorageCapacity changes.
class CapacityIndex {
 public:
  CapacityIndex(const Cluster& cluster, Places& places, const Symbol& storage_class);

  // After the host's places have changed.
  void refresh(HostId host);

  // The first by name that the host reaches and that has room for the claim. Null if there is none.
  const StorageCapacity* source_for(const Claim& claim, HostId host) const;
  // Takes out the hosts that have no such source.
  void keep_roomy(const Claim& claim, HostSet& hosts) const;

 private:
  template <typename Visit>
  void for_each_around(HostId host, Visit visit) const;

  const Places& places_;
  absl::flat_hash_map<PlaceId, std::vector<const StorageCapacity*>> by_place_;
  // By host, the bytes of the largest volume that it can get, or -1.
  Aligned<Amount> largest_;
  Aligned<Amount> zeros_;
};

}  // namespace berth::kube
