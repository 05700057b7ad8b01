#include "kube/analysis/claim_renewal.h"

#include "kube/admission/device_claims.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

void clear_made_claims(Cluster& cluster, PodId id) {
  if (cluster.pod(id).made_claims.empty()) return;
  cluster.update(id, [](Pod& pod) { pod.made_claims = {}; });
}

}  // namespace

void forget_claims(Cluster& cluster, PodId id) {
  release_claims(cluster, cluster.pod(id), /*is_gone=*/true);
  clear_made_claims(cluster, id);
}

bool unbind_with_fresh_claims(Cluster& cluster, PodId id) {
  forget_claims(cluster, id);
  cluster.unbind(id);
  if (cluster.pod(id).spec->resource_claims.empty()) return true;
  Pod replacement = cluster.pod(id);
  if (add_template_claims(cluster, replacement)) return false;
  cluster.put(std::move(replacement));
  return true;
}

void leave_claims_to(Cluster& cluster, PodId id, const Pod& heir) {
  const Pod& pod = cluster.pod(id);
  const Consumer successor{heir.name, heir.uid};
  for (const ResourceClaim* own : all_claims_of(cluster, pod)) {
    ResourceClaim claim = *own;
    if (claim.owner && claim.owner->is(pod)) claim.owner = successor;
    std::erase_if(claim.consumers, [&](const Consumer& each) { return each.is(pod); });
    if (claim.allocation) claim.consumers.push_back(successor);
    cluster.put(Object(std::move(claim)));
  }
  clear_made_claims(cluster, id);
}

}  // namespace berth::kube
