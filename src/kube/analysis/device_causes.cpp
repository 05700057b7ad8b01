#include "kube/analysis/device_causes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spelling.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

// " (did you mean gpu.nvidia.com?)", among the objects of a kind in one namespace.
template <typename T>
std::string hint_among(const Catalog& catalog, const Name& wanted) {
  std::vector<std::string_view> known;
  for (const auto& [key, each] : catalog.in<T>(wanted.ns)) known.emplace_back(key.name.str());
  const std::optional<std::string_view> nearest = nearest_word(wanted.name.str(), known);
  return did_you_mean(nearest);
}

template <typename T>
RootCause missing_object(const Catalog& catalog, std::string_view kind, const Name& name) {
  return {RootCause::Kind::kClaim, fmt::format("the {} {} does not exist{}", kind, name.str(),
                                               hint_among<T>(catalog, name))};
}

std::optional<RootCause> trouble_with_entry(const Pod& pod, const PodClaim& entry,
                                            const Catalog& catalog) {
  const std::optional<Symbol> own = claim_name(pod, entry);
  if (!own) {
    const Name source{pod.ns, entry.claim_template};
    if (source.name.empty()) return std::nullopt;
    if (catalog.find<ResourceClaimTemplate>(source) == nullptr) {
      return missing_object<ResourceClaimTemplate>(catalog, "ResourceClaimTemplate", source);
    }
    return RootCause{RootCause::Kind::kClaim,
                     "no claim has been made of the ResourceClaimTemplate " + source.str()};
  }
  if (own->empty()) return std::nullopt;
  const Name name{pod.ns, *own};
  const auto* claim = catalog.find<ResourceClaim>(name);
  const auto about_claim = [&](std::string message) {
    return RootCause{RootCause::Kind::kClaim, std::move(message), {"claim " + name.str()}};
  };
  if (claim == nullptr) {
    if (entry.claim.empty()) return about_claim("the device claim that was made for a pod is gone");
    return missing_object<ResourceClaim>(catalog, "ResourceClaim", name);
  }
  if (!claim->refusal.empty()) {
    return RootCause{
        RootCause::Kind::kRefused, "the API server refuses a device claim", {claim->refusal.str()}};
  }
  if (claim->deleting) return about_claim("a device claim is being deleted");
  if (!entry.claim.empty() || (claim->owner && claim->owner->is(pod))) return std::nullopt;
  return about_claim("a pod's status names a device claim that was made for another pod");
}

// What the user would have to edit, as in "the request gpu of the ResourceClaimTemplate ml/gpu".
std::string request_in(const DeviceDemands& demands, const DeviceShortage& shortage) {
  const DeviceDemand& demand = demands[shortage.demand];
  if (demand.is_extended()) return "an extended resource";
  return fmt::format("the request {} of {}", shortage.option_in(demands).name.str(),
                     demand.source());
}

}  // namespace

std::optional<RootCause> cause_of_hold(const Pod& pod, const Catalog& catalog) {
  for (const PodClaim& entry : *pod.spec->resource_claims) {
    if (auto cause = trouble_with_entry(pod, entry, catalog)) return cause;
  }
  return std::nullopt;
}

std::optional<RootCause> cause_of_device_refusal(const Pod& pod, const Refusal& refusal,
                                                 const Cluster& cluster) {
  if (!asks_for_devices(cluster, pod)) return std::nullopt;
  const Catalog& catalog = cluster.catalog();
  if (auto cause = cause_of_hold(pod, catalog)) return cause;
  const Symbol missing = missing_class(catalog, demands_of(cluster, pod, std::nullopt));
  if (!missing.empty()) return missing_object<DeviceClass>(catalog, "DeviceClass", {{}, missing});
  if (refusal.kind != Refusal::Kind::kError) return std::nullopt;
  return RootCause{RootCause::Kind::kClaim,
                   "an error in allocating a claim on one node keeps a pod off all nodes",
                   {refusal.text}};
}

const std::vector<DeviceCauses::Note>& DeviceCauses::notes_on(const HostSet& hosts,
                                                              const Pod& pod) {
  constexpr std::size_t kMostKept = 256;
  const Cluster& cluster = view_.cluster();
  std::vector<Interned<DeviceClaimSpec>> key;
  for (const DeviceDemand& demand : demands_of(cluster, pod, std::nullopt)) {
    key.push_back(demand.spec);
  }
  if (notes_.size() == kMostKept && !notes_.contains(key)) notes_.clear();
  std::vector<Note>& notes = notes_.try_emplace(key, cluster.ledger().width()).first->second;
  const auto narrowed = [](std::int64_t count) {
    return static_cast<std::int16_t>(std::min<std::int64_t>(count, INT16_MAX));
  };
  for (const HostId host : hosts) {
    if (notes[index(host)].kind) continue;
    const DeviceShortage found = find_shortage(demands_of(cluster, pod, host), host, view_);
    notes[index(host)] = {found.kind, found.is_passing, narrowed(found.matching),
                          narrowed(found.usable)};
  }
  return notes;
}

HostSet DeviceCauses::busy_among(const HostSet& hosts, const Pod& pod) {
  const std::vector<Note>& notes = notes_on(hosts, pod);
  HostSet busy = hosts;
  for (const HostId host : hosts) busy.set(host, notes[index(host)].is_passing);
  return busy;
}

// By the node that comes nearest.
RootCause DeviceCauses::of_unsuitable(const HostSet& hosts, const Pod& pod) {
  using enum DeviceShortage::Kind;
  const std::vector<Note>& notes = notes_on(hosts, pod);
  const auto rank = [&](HostId host) {
    return std::pair(notes[index(host)].kind, notes[index(host)].matching);
  };
  HostId nearest = *hosts.begin();
  for (const HostId host : hosts) {
    if (rank(host) > rank(nearest)) nearest = host;
  }
  const DeviceDemands demands = demands_of(view_.cluster(), pod, nearest);
  const DeviceShortage shortage = find_shortage(demands, nearest, view_);
  const std::string_view node = hosts == view_.cluster().nodes() ? "node" : "suitable node";
  if (shortage.kind == kNoDevices) {
    return {RootCause::Kind::kNotOffered, fmt::format("no {} has a ResourceSlice", node)};
  }
  const DeviceOption& option = shortage.option_in(demands);
  const std::string request = request_in(demands, shortage);
  switch (shortage.kind) {
    case kClass:
      return {RootCause::Kind::kNotOffered,
              fmt::format("no {} has a device of the class {}", node, option.device_class.str())};
    case kSelector:
      return {RootCause::Kind::kNotOffered,
              fmt::format("no {} has a device that passes the selector `{}`", node,
                          in_one_line((*option.selectors)[shortage.which])),
              {request}};
    case kTooFew:
      return {RootCause::Kind::kTooLarge,
              fmt::format("a pod asks for more devices than any {} has: the most that match on one "
                          "is {}",
                          node, shortage.matching),
              {fmt::format("{} is for {}", request, shortage.wanted)}};
    default: break;
  }
  return {shortage.kind == kTaint ? RootCause::Kind::kTaint : RootCause::Kind::kConstraint,
          fmt::format("no {} has devices for {}", node, request),
          {fmt::format("on {}, {}", view_.cluster().node(nearest).name.str(),
                       describe_shortage(demands, nearest, view_))}};
}

RootCause DeviceCauses::of_busy(const HostSet& hosts, const Pod& pod) {
  const std::vector<Note>& notes = notes_on(hosts, pod);
  HostId nearest = *hosts.begin();
  for (const HostId host : hosts) {
    if (notes[index(host)].usable > notes[index(nearest)].usable) nearest = host;
  }
  const DeviceDemands demands = demands_of(view_.cluster(), pod, nearest);
  const DeviceShortage shortage = find_shortage(demands, nearest, view_);
  const std::string request = request_in(demands, shortage);
  RootCause cause{RootCause::Kind::kFull,
                  fmt::format("the suitable nodes are out of devices of the class {}",
                              shortage.option_in(demands).device_class.str())};
  if (shortage.usable == 0) {
    cause.details.push_back("none is free for " + request);
  } else if (shortage.usable < shortage.wanted) {
    cause.details.push_back(fmt::format("{} needs {}, and at most {} can be had on one node",
                                        request, shortage.wanted, shortage.usable));
  } else {
    cause.details.push_back(fmt::format("on {}, {}", view_.cluster().node(nearest).name.str(),
                                        describe_shortage(demands, nearest, view_)));
  }
  return cause;
}

}  // namespace berth::kube
