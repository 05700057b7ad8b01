#include "kube/admission/device_claims.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/intern.h"
#include "kube/admission/object_quota.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

bool has_quotas(const Cluster& cluster, const Symbol& ns) {
  return !cluster.catalog().in<ResourceQuota>(ns).empty();
}

// Of a namespace that the input lacks, nothing is known.
bool bars_admin_access(const Cluster& cluster, const Symbol& name) {
  const auto* ns = cluster.catalog().find<Namespace>(name);
  if (ns == nullptr || !cluster.features().guards_admin_access) return false;
  // The second is the label's name in 1.33.
  return std::ranges::none_of(ns->labels, [](const Labels::Label& label) {
    return label.second == "true" && (label.first == "resource.kubernetes.io/admin-access" ||
                                      label.first == "resource.k8s.io/admin-access");
  });
}

// Charges its quotas, or returns the API server's message.
std::optional<std::string> admit_device_claim(Cluster& cluster, const ResourceClaim& claim) {
  const std::vector<DeviceRequest>& requests = claim.spec->requests;
  const auto admin = std::ranges::find_if(
      requests, [](const DeviceRequest& request) { return request.options.front().is_admin; });
  if (admin != requests.end() && bars_admin_access(cluster, claim.name.ns)) {
    return fmt::format(
        "ResourceClaim.resource.k8s.io \"{}\" is invalid: spec.devices.requests[{}].adminAccess: "
        "Forbidden: admin access to devices requires the `resource.kubernetes.io/admin-access: "
        "true` label on the containing namespace",
        claim.name.name.str(), admin - requests.begin());
  }
  if (!has_quotas(cluster, claim.name.ns)) return std::nullopt;
  const auto excess = charge_object(cluster, claim.name.ns, quota_cost(*claim.spec));
  if (!excess) return std::nullopt;
  return fmt::format("resourceclaims.resource.k8s.io \"{}\" is forbidden: {}",
                     claim.name.name.str(), *excess);
}

void delete_claim(Cluster& cluster, const ResourceClaim& claim) {
  const bool was_charged =
      claim.refusal.empty() && !(claim.is_new && claim.is_of_extended_resources);
  if (was_charged && has_quotas(cluster, claim.name.ns)) {
    refund_object(cluster, claim.name.ns, quota_cost(*claim.spec));
  }
  cluster.erase(claim);
}

}  // namespace

void settle_new_device_claims(Cluster& cluster) {
  for (const auto& [name, claim] : cluster.catalog().all<ResourceClaim>()) {
    if (!claim.is_new) continue;
    if (const std::optional<std::string> why = admit_device_claim(cluster, claim)) {
      ResourceClaim refused = claim;
      refused.refusal = Symbol(*why);
      cluster.put(Object(std::move(refused)));
    }
  }
}

std::optional<std::string> add_template_claims(Cluster& cluster, Pod& pod) {
  const Catalog& catalog = cluster.catalog();
  std::optional<Cluster::Trial> trial;
  std::vector<PodClaim> made = *pod.made_claims;
  for (const PodClaim& entry : *pod.spec->resource_claims) {
    if (const std::optional<Symbol> name = claim_name(pod, entry)) {
      const auto* named = catalog.find<ResourceClaim>({pod.ns, *name});
      if (named != nullptr && !named->refusal.empty()) return named->refusal.str();
      continue;
    }
    // Without its template, the pod waits.
    const auto* source = catalog.find<ResourceClaimTemplate>({pod.ns, entry.claim_template});
    if (source == nullptr) continue;
    ResourceClaim claim{.name = free_claim_name(catalog, pod, entry.name.str()),
                        .spec = source->spec,
                        .owner = Consumer{pod.name, pod.uid},
                        .is_new = true};
    if (!trial) trial.emplace(cluster);
    if (auto why = admit_device_claim(cluster, claim)) return why;
    made.push_back({entry.name, claim.name.name});
    cluster.put(Object(std::move(claim)));
  }
  if (!trial) return std::nullopt;
  trial->keep();
  pod.made_claims = intern(std::move(made));
  return std::nullopt;
}

void disown_claims(const Catalog& catalog, Pod& pod) {
  if (pod.made_claims.empty()) return;
  pod.made_claims = edited(pod.made_claims, [&](std::vector<PodClaim>& made) {
    std::erase_if(made, [&](const PodClaim& each) {
      const auto* claim = catalog.find<ResourceClaim>({pod.ns, each.claim});
      return claim == nullptr || !claim->owner || !claim->owner->is(pod);
    });
  });
}

void join_claims(Cluster& cluster, const Pod& pod) {
  for (const ResourceClaim* claim : find_claims(cluster.catalog(), pod).claims) {
    if (!claim->allocation || claim->is_reserved_for(pod) ||
        claim->consumers.size() >= kMostClaimConsumers) {
      continue;
    }
    ResourceClaim joined = *claim;
    joined.consumers.push_back({pod.name, pod.uid});
    cluster.put(Object(std::move(joined)));
  }
}

// The controller deallocates only what a scheduler has allocated, which it tells by the finalizer.
void release_claims(Cluster& cluster, const Pod& pod, bool is_gone) {
  if (cluster.catalog().all<ResourceClaim>().empty()) return;
  for (const ResourceClaim* known : all_claims_of(cluster, pod)) {
    ResourceClaim claim = *known;
    const bool was_consumer =
        std::erase_if(claim.consumers, [&](const Consumer& each) { return each.is(pod); }) != 0;
    const bool is_own = claim.owner && claim.owner->is(pod);
    const bool is_unused = claim.consumers.empty();
    if (is_unused && (claim.deleting || (is_own && (is_gone || claim.is_of_extended_resources)))) {
      delete_claim(cluster, claim);
    } else if (was_consumer) {
      const bool is_freed = is_unused && (claim.is_protected || is_own);
      cluster.put(Object(is_freed ? claim.deallocated() : std::move(claim)));
    }
  }
}

void remove_pod(Cluster& cluster, PodId id) {
  release_claims(cluster, cluster.pod(id), /*is_gone=*/true);
  cluster.remove(id);
}

void unbind_pod(Cluster& cluster, PodId id) {
  release_claims(cluster, cluster.pod(id), /*is_gone=*/false);
  cluster.unbind(id);
}

}  // namespace berth::kube
