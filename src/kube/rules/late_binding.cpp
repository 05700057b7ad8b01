#include "kube/rules/late_binding.h"

#include <fmt/core.h>

#include "kube/rules/claims.h"
#include "kube/rules/cure.h"

namespace berth::kube {

bool bind_claim_late(const Obstacle& obstacle, Cure& cure) {
  const Catalog& catalog = obstacle.view.catalog();
  const Claim& claim = *catalog.find<Claim>(obstacle.pod.claim_of(mount_of(obstacle)));
  const auto* early = catalog.find<StorageClass>(claim.storage_class());
  if (early == nullptr || early->waits_for_consumer || !early->provisions() ||
      obstacle.view.pods().is_held({Token::Kind::kClaim, claim.name.ns, claim.name.name})) {
    return false;
  }

  StorageClass late = *early;
  late.name.name = Symbol(early->name.name.str() + " (WaitForFirstConsumer)");
  late.waits_for_consumer = true;
  late.is_default = false;
  Claim fresh{.name = claim.name, .spec = claim.spec, .controller = claim.controller};
  fresh.spec.storage_class = late.name.name;
  Volume released = *catalog.find<Volume>(claim.volume);
  released.deleting = true;
  cure.objects.insert(cure.objects.end(), {late, fresh, released});
  cure.set("claim " + claim.name.str(),
           fmt::format("recreate the claim {}, which loses its data, with a class that has "
                       "volumeBindingMode: WaitForFirstConsumer (its class {} made the volume "
                       "before the pod had a node)",
                       claim.name.str(), early->name.str()),
           distance::kDisruptive);
  return true;
}

}  // namespace berth::kube
