#include "kube/cluster/pod_claims.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/intern.h"

namespace berth::kube {
namespace {

// The API server keeps so much of a generateName.
constexpr std::size_t kLongestGeneratedStem = 58;

std::string claim_prefix(const Pod& pod, std::string_view stem) {
  return fmt::format("{}-{}-", pod.name, stem).substr(0, kLongestGeneratedStem);
}

// Why the pod cannot use the claim that an entry of its spec leads to. Empty if it can.
std::string fault_of(const Pod& pod, const PodClaim& entry, const Name& name,
                     const ResourceClaim* claim) {
  if (claim == nullptr) return fmt::format("could not find ResourceClaim \"{}\"", name.str());
  if (!claim->refusal.empty()) return claim->refusal.str();
  if (claim->deleting) return fmt::format("resourceclaim \"{}\" is being deleted", name.name.str());
  if (!entry.claim.empty() || (claim->owner && claim->owner->is(pod))) return "";
  return fmt::format("ResourceClaim {} was not created for pod {} (pod is not owner)", name.str(),
                     pod.full_name());
}

// One container's part in a claim of extended resources.
struct Asker {
  std::size_t position;
  const Container* container;
  Symbol request;
  std::int64_t count;
};

std::vector<Asker> askers_of(const PodSpec& spec, const ResourceName& resource) {
  std::vector<Asker> askers;
  for (std::size_t i = 0; i < spec.containers.size(); ++i) {
    const ResourceList& requests = spec.containers[i].resources.requests;
    if (requests[resource].is_zero()) continue;
    const auto earlier = std::ranges::count_if(
        requests, [&](const auto& each) { return each.resource.str() < resource.str(); });
    askers.push_back({i, &spec.containers[i],
                      Symbol(fmt::format("container-{}-request-{}", i, earlier)),
                      requests[resource].units()});
  }
  return askers;
}

// An init container first uses the devices of the lasting containers after it. Those that need more
// than that share one request, the largest.
std::vector<Asker> reuse_devices(const std::vector<Asker>& askers, const ResourceName& resource,
                                 std::vector<ExtendedClaim::Mapping>& mappings) {
  std::vector<Asker> own;
  for (const Asker& asker : askers) {
    if (asker.container->role == Container::Role::kInit) continue;
    own.push_back(asker);
    mappings.push_back({asker.container->name, resource, asker.request});
  }
  std::vector<Asker> short_of;
  for (Asker init : askers) {
    if (init.container->role != Container::Role::kInit) continue;
    for (const Asker& lasting : own) {
      if (lasting.position < init.position || init.count <= 0) continue;
      mappings.push_back({init.container->name, resource, lasting.request});
      init.count -= lasting.count;
    }
    if (init.count > 0) short_of.push_back(init);
  }
  if (short_of.empty()) return own;
  own.push_back(*std::ranges::max_element(short_of, {}, &Asker::count));
  for (const Asker& init : short_of) {
    mappings.push_back({init.container->name, resource, own.back().request});
  }
  return own;
}

}  // namespace

std::optional<Symbol> claim_name(const Pod& pod, const PodClaim& entry) {
  if (!entry.claim.empty()) return entry.claim;
  const auto made = std::ranges::find(*pod.made_claims, entry.name, &PodClaim::name);
  return made != pod.made_claims->end() ? std::optional(made->claim) : std::nullopt;
}

PodClaims find_claims(const Catalog& catalog, const Pod& pod) {
  PodClaims found;
  for (const PodClaim& entry : *pod.spec->resource_claims) {
    const std::optional<Symbol> own = claim_name(pod, entry);
    std::string fault;
    if (own && !own->empty()) {
      const Name name{pod.ns, *own};
      const auto* claim = catalog.find<ResourceClaim>(name);
      fault = fault_of(pod, entry, name, claim);
      if (fault.empty() && std::ranges::count(found.claims, claim) == 0) {
        found.claims.push_back(claim);
      }
    } else if (!own && entry.claim_template.empty()) {
      fault =
          fmt::format("pod \"{}\", spec.resourceClaim \"{}\": none of the supported fields are set",
                      pod.full_name(), entry.name.str());
    } else if (!own) {
      fault = fmt::format("pod \"{}\": ResourceClaim not created yet", pod.full_name());
    }
    if (found.fault.empty()) found.fault = std::move(fault);
  }
  return found;
}

const ResourceClaim* find_extended_claim(const Cluster& cluster, const Pod& pod) {
  const auto& claims = cluster.catalog().all<ResourceClaim>();
  if (claims.empty()) return nullptr;
  if (const std::optional<Symbol> stated = claim_name(pod, {})) {
    if (const auto* claim = cluster.catalog().find<ResourceClaim>({pod.ns, *stated})) return claim;
  }
  // A scheduler makes the claim before it writes the pod's status.
  if (resources_from_devices(cluster, pod).empty()) return nullptr;
  const std::string prefix = claim_prefix(pod, kExtendedClaimStem);
  for (auto next = claims.lower_bound({pod.ns, Symbol(prefix)}); next != claims.end(); ++next) {
    const auto& [name, claim] = *next;
    if (name.ns != pod.ns || !name.name.str().starts_with(prefix)) break;
    if (claim.is_of_extended_resources && claim.owner && claim.owner->is(pod)) return &claim;
  }
  return nullptr;
}

std::vector<const ResourceClaim*> all_claims_of(const Cluster& cluster, const Pod& pod) {
  std::vector<const ResourceClaim*> claims;
  const auto add = [&](const ResourceClaim* claim) {
    if (claim != nullptr && std::ranges::count(claims, claim) == 0) claims.push_back(claim);
  };
  for (const PodClaim& entry : *pod.spec->resource_claims) {
    const std::optional<Symbol> own = claim_name(pod, entry);
    if (own) add(cluster.catalog().find<ResourceClaim>({pod.ns, *own}));
  }
  add(find_extended_claim(cluster, pod));
  return claims;
}

absl::InlinedVector<ResourceName, 2> resources_from_devices(const Cluster& cluster,
                                                            const Pod& pod) {
  absl::InlinedVector<ResourceName, 2> resources;
  if (!cluster.features().extended_resources_from_devices) return resources;
  for (const auto& [resource, amount] : pod.footprint().requests) {
    if (!resource.is_built_in() && cluster.leaves_to_devices(resource)) {
      resources.push_back(resource);
    }
  }
  return resources;
}

ExtendedClaim extended_claim_of(const Cluster& cluster, const Pod& pod,
                                std::span<const ResourceName> resources) {
  ExtendedClaim claim;
  DeviceClaimSpec spec;
  for (const ResourceName& resource : resources) {
    std::vector<Asker> askers = askers_of(*pod.spec, resource);
    if (cluster.features().init_containers_reuse_devices) {
      askers = reuse_devices(askers, resource, claim.mappings);
    } else {
      for (const Asker& asker : askers) {
        claim.mappings.push_back({asker.container->name, resource, asker.request});
      }
    }
    const Symbol& device_class = cluster.catalog().class_behind(resource)->name.name;
    for (const Asker& asker : askers) {
      spec.requests.push_back(
          {asker.request,
           {{.name = asker.request, .device_class = device_class, .count = asker.count}}});
    }
  }
  std::ranges::sort(spec.requests, {}, &DeviceRequest::name);
  claim.spec = intern(std::move(spec));
  return claim;
}

ExtendedClaim extended_claim_on(const Cluster& cluster, const Pod& pod, HostId host) {
  std::vector<ResourceName> resources;
  for (const ResourceName& resource : resources_from_devices(cluster, pod)) {
    if (cluster.leaves_to_devices(resource, host)) resources.push_back(resource);
  }
  return resources.empty() ? ExtendedClaim() : extended_claim_of(cluster, pod, resources);
}

// The ending is the same in every process, so a second attempt to create the claim meets the first.
Name free_claim_name(const Catalog& catalog, const Pod& pod, std::string_view stem) {
  constexpr std::string_view kLetters = "bcdfghjklmnpqrstvwxz2456789";
  constexpr int kEndingLength = 5;
  const std::string prefix = claim_prefix(pod, stem);
  for (std::uint64_t hash = std::hash<std::string>()(pod.name + pod.uid);; ++hash) {
    std::string name = prefix;
    std::uint64_t rest = hash;
    for (int i = 0; i < kEndingLength; ++i, rest /= kLetters.size()) {
      name += kLetters[rest % kLetters.size()];
    }
    Name key{pod.ns, Symbol(name)};
    if (catalog.find<ResourceClaim>(key) == nullptr) return key;
  }
}

}  // namespace berth::kube
