#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>

#include "kube/cluster/node_index.h"

namespace berth::kube {

// The volumes that a claim could be given, and where.
class VolumeStock {
 public:
  // Those that name no claim, in order of name.
  using Shelf = std::map<Name, const Volume*>;

  VolumeStock(const Cluster& cluster, NodeIndex& nodes, SetPool& sets);

  // Brings it in line with the volume as it is now, or with its absence.
  void refresh(const Name& volume);

  // The volume that names the claim and suits it, if any. The claim may have no other.
  const Volume* reserved_for(const Claim& claim) const;
  const Shelf& anywhere() const { return anywhere_; }
  // Those that only some nodes can reach.
  const Shelf& local_to(HostId host) const { return local_[index(host)]; }
  // The hosts with a local volume that suits the claim. Valid until the next call.
  const HostSet& hosts_suiting(const Claim& claim);

 private:
  // As it was when it was filed.
  struct Entry {
    Volume volume;
    std::vector<HostId> reach;
  };
  // For claims that ask for the same.
  struct Supply {
    Claim claim;
    std::vector<std::int32_t> volumes;
    HostSet hosts;
  };

  void shelve(const Entry& entry, std::int32_t change);
  static void count(const Entry& entry, std::int32_t change, Supply& supply);

  const Cluster& cluster_;
  NodeIndex& nodes_;
  SetPool& sets_;
  std::map<Name, Entry> entries_;
  absl::flat_hash_map<Name, std::set<Name>> by_claim_;
  Shelf anywhere_;
  std::vector<Shelf> local_;
  absl::flat_hash_map<ClaimSpec, Supply> supplies_;
};

}  // namespace berth::kube
