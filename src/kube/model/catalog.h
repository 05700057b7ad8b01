#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <ranges>
#include <tuple>
#include <variant>

#include "kube/model/node_supply.h"
#include "kube/model/observations.h"
#include "kube/model/policy.h"

namespace berth::kube {

// Everything that berth reads besides nodes and pods.
using Object = std::variant<Namespace, PriorityClass, RuntimeClass, LimitRange, ResourceQuota,
                            DisruptionBudget, Service, Workload, Claim, Volume, StorageClass,
                            CsiNode, CsiDriver, StorageCapacity, VolumeAttachment, NodeMetrics,
                            PodMetrics, WarningEvent, Autoscaler, QuotaCharge, DeviceClass,
                            ResourceSlice, DeviceTaintRule, ResourceClaim, ResourceClaimTemplate,
                            PodGroup, TopologyLevels, HyperNode, NodePool>;

class VolumeShelf;

template <typename T, typename... All>
constexpr std::size_t index_among(std::type_identity<std::variant<All...>>) {
  constexpr std::array kIsIt{std::is_same_v<T, All>...};
  return std::ranges::find(kIsIt, true) - kIsIt.begin();
}
// What index() gives for an object of the type.
template <typename T>
inline constexpr std::size_t kObjectType = index_among<T>(std::type_identity<Object>());

// What it is filed under among those of its kind.
Name key_of(const Object& object);
// Whether two of one kind and name differ in nothing but the marks by which a scheduler reserves a
// volume, selects a node for a claim, spends a budget's allowed disruptions or reports on a group.
bool differ_only_in_marks(const Object& a, const Object& b);

// Those objects, by kind and in order of name.
class Catalog {
 public:
  Catalog();
  Catalog(const Catalog&);
  Catalog(Catalog&&) noexcept;
  Catalog& operator=(Catalog&&) noexcept;
  ~Catalog();

  template <typename T>
  const std::map<Name, T>& all() const {
    return std::get<std::map<Name, T>>(shelves_);
  }
  template <typename T>
  const T* find(const Name& name) const {
    return all<T>().empty() ? nullptr : static_cast<const T*>(look_up(kObjectType<T>, name));
  }
  // For a kind without namespaces.
  template <typename T>
  const T* find(const Symbol& name) const {
    return find<T>(Name{{}, name});
  }
  // The name and object of each one in the namespace.
  template <typename T>
  auto in(const Symbol& ns) const {
    const auto first = all<T>().lower_bound(Name{ns, {}});
    auto last = first;
    while (last != all<T>().end() && last->first.ns == ns) ++last;
    return std::ranges::subrange(first, last);
  }
  // The workload that a controller reference names, if it is here.
  const Workload* find(const Symbol& ns, const Controller& controller) const;
  // Null if the mount has no claim, or the claim is missing.
  const Claim* claim_behind(const Pod& pod, const Mount& mount) const {
    return mount.has_claim() ? find<Claim>(pod.claim_of(mount)) : nullptr;
  }

  // The first volume that names the claim and suits it, if any. The claim may have no other.
  const Volume* volume_reserved_for(const Claim& claim) const;
  const VolumeShelf& unclaimed_volumes() const;

  // Null if the pod is in no group, or its PodGroup is missing.
  const GroupRules* rules_of(const Pod& pod) const;
  // The class whose devices stand in for an extended resource, if any.
  const DeviceClass* class_behind(const ResourceName& resource) const;

  // Whether it has this very object.
  bool holds(const Object& object) const;

  // These return the object that had the name, if one did. erase() looks only at kind and name.
  std::optional<Object> put(Object object);
  std::optional<Object> erase(const Object& object);

 private:
  struct Index;

  const void* look_up(std::size_t type, const Name& name) const;

  template <typename... T>
  static std::tuple<std::map<Name, T>...> shelves_for(const std::variant<T...>&);

  decltype(shelves_for(std::declval<Object>())) shelves_;
  // It points into the shelves.
  std::unique_ptr<Index> index_;
};

}  // namespace berth::kube
