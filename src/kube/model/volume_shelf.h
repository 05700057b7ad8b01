#pragma once

#include <set>
#include <tuple>

#include "kube/model/storage.h"

namespace berth::kube {

// Volumes that name no claim, in the order in which a claim of their class takes them: the smallest
// first, and then by name. A volume must not change or go while it is on the shelf.
class VolumeShelf {
 public:
  static bool takes(const Volume& volume) { return volume.available && volume.claim.name.empty(); }

  void insert(const Volume& volume) { volumes_.insert(&volume); }
  void erase(const Volume& volume) { volumes_.erase(&volume); }

  // Of those of the claim's class that are large enough, the first that is accepted. Null if none.
  template <typename Accept>
  const Volume* first_for(const Claim& claim, Accept accept) const {
    const Symbol wanted = claim.storage_class();
    const Volume least{.storage_class = wanted, .size = claim.spec.size};
    for (auto each = volumes_.lower_bound(&least);
         each != volumes_.end() && (*each)->storage_class == wanted; ++each) {
      if (accept(**each)) return *each;
    }
    return nullptr;
  }

 private:
  struct Order {
    bool operator()(const Volume* a, const Volume* b) const {
      return std::tie(a->storage_class, a->size, a->name) <
             std::tie(b->storage_class, b->size, b->name);
    }
  };

  std::set<const Volume*, Order> volumes_;
};

}  // namespace berth::kube
