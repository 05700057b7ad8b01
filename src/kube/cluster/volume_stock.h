#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "kube/cluster/places.h"
#include "kube/model/volume_shelf.h"

namespace berth::kube {

// The volumes that name no claim, by where they lie.
class VolumeStock {
 public:
  // Volumes are counted up to this many in each place. So taking one of a zone's thousands changes
  // no node's count.
  static constexpr std::int32_t kPlenty = 8;

  VolumeStock(const Cluster& cluster, Places& places);

  // Brings it in line with the volume as it is now, or with its absence. Returns the hosts that
  // have gained or lost it.
  std::vector<HostId> refresh(const Name& volume);
  // After the host's places have changed.
  void refresh(HostId host);

  // The one that the claim would get on the host, if others have taken some. Null if there is none.
  const Volume* best_for(const Claim& claim, HostId host,
                         std::span<const Volume* const> taken) const;
  // Keeps the hosts that reach at least `least` volumes that suit the claim. `least` is at most
  // kPlenty.
  void keep_stocked(const Claim& claim, std::int32_t least, HostSet& hosts);

 private:
  // As it was when it was filed.
  struct Entry {
    Volume volume;
    PlaceId place;
  };
  // How many volumes suit the claims that ask for the same.
  struct Supply {
    Claim claim;
    absl::flat_hash_map<PlaceId, std::int32_t> by_place;
    std::vector<std::int32_t> by_host;
  };

  const Entry& shelve(const Volume& volume);
  void count(const Entry& entry, std::int32_t change, Supply& supply) const;

  const Cluster& cluster_;
  Places& places_;
  absl::node_hash_map<Name, Entry> entries_;
  absl::flat_hash_map<PlaceId, VolumeShelf> shelves_;
  absl::flat_hash_map<ClaimSpec, Supply> supplies_;
};

}  // namespace berth::kube
