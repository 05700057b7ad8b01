#include "kube/model/catalog.h"

#include <absl/container/flat_hash_map.h>

#include "kube/model/volume_shelf.h"

namespace berth::kube {
namespace {

Name filing_name(const Workload& workload) { return workload.key(); }
Name filing_name(const PodGroup& group) { return group.key(); }
Name filing_name(const TopologyLevels& topology) { return topology.key(); }
Name filing_name(const auto& object) { return object.name; }

bool differ(Claim a, const Claim& b) {
  a.selected_node = b.selected_node;
  return a != b;
}
bool differ(Volume a, const Volume& b) {
  a.claim = b.claim;
  a.claim_uid = b.claim_uid;
  return a != b;
}
bool differ(DisruptionBudget a, const DisruptionBudget& b) {
  a.allowed = b.allowed;
  return a != b;
}
bool differ(PodGroup a, const PodGroup& b) {
  a.status = b.status;
  return a != b;
}
bool differ(const auto& a, const auto& b) { return a != b; }

}  // namespace

Name key_of(const Object& object) {
  return std::visit([](const auto& each) { return filing_name(each); }, object);
}

bool differ_only_in_marks(const Object& a, const Object& b) {
  return std::visit([&]<typename T>(const T& first) { return !differ(first, std::get<T>(b)); }, a);
}

bool Catalog::holds(const Object& object) const {
  return std::visit(
      [this]<typename T>(const T& wanted) {
        const T* found = find<T>(filing_name(wanted));
        return found != nullptr && *found == wanted;
      },
      object);
}

struct Catalog::Index {
  std::array<absl::flat_hash_map<Name, void*>, std::variant_size_v<Object>> by_name;
  absl::flat_hash_map<Name, std::vector<const Volume*>> by_claim;
  VolumeShelf unclaimed;

  void enter(const auto&) {}
  void leave(const auto&) {}
  void enter(const Volume& volume) {
    if (VolumeShelf::takes(volume)) unclaimed.insert(volume);
    if (!volume.claim.name.empty()) by_claim[volume.claim].push_back(&volume);
  }
  void leave(const Volume& volume) {
    if (VolumeShelf::takes(volume)) unclaimed.erase(volume);
    const auto naming = by_claim.find(volume.claim);
    if (naming == by_claim.end()) return;
    std::erase(naming->second, &volume);
    if (naming->second.empty()) by_claim.erase(naming);
  }
};

Catalog::Catalog() : index_(std::make_unique<Index>()) {}

Catalog::Catalog(const Catalog& other)
    : shelves_(other.shelves_), index_(std::make_unique<Index>()) {
  const auto enter_all = [this]<typename T>(std::map<Name, T>& shelf) {
    for (auto& [name, object] : shelf) {
      index_->by_name[kObjectType<T>][name] = &object;
      index_->enter(object);
    }
  };
  std::apply([&](auto&... shelves) { (enter_all(shelves), ...); }, shelves_);
}

Catalog::Catalog(Catalog&&) noexcept = default;
Catalog& Catalog::operator=(Catalog&&) noexcept = default;
Catalog::~Catalog() = default;

const void* Catalog::look_up(std::size_t type, const Name& name) const {
  const auto found = index_->by_name[type].find(name);
  return found != index_->by_name[type].end() ? found->second : nullptr;
}

const Volume* Catalog::volume_reserved_for(const Claim& claim) const {
  const auto naming = index_->by_claim.find(claim.name);
  if (naming == index_->by_claim.end()) return nullptr;
  const Volume* first = nullptr;
  for (const Volume* volume : naming->second) {
    if (volume->suits(claim) && (first == nullptr || volume->name < first->name)) first = volume;
  }
  return first;
}

const VolumeShelf& Catalog::unclaimed_volumes() const { return index_->unclaimed; }

const Workload* Catalog::find(const Symbol& ns, const Controller& controller) const {
  if (all<Workload>().empty() || controller.kind.empty()) return nullptr;
  return find<Workload>(workload_key(controller.kind.str(), {ns, controller.name}));
}

const GroupRules* Catalog::rules_of(const Pod& pod) const {
  if (pod.spec->group.empty()) return nullptr;
  const Membership& membership = *pod.spec->group;
  if (const auto* group = find<PodGroup>(Name{pod.ns, membership.object})) {
    const auto entry = group->entries.find(membership.entry);
    return entry != group->entries.end() ? &*entry->second : nullptr;
  }
  return membership.implied ? &**membership.implied : nullptr;
}

// Of several the newest, and of those the first by name. One without a time is about to be made.
const DeviceClass* Catalog::class_behind(const ResourceName& resource) const {
  if (resource.is_built_in() || all<DeviceClass>().empty()) return nullptr;
  const std::string_view name = resource.str();
  if (name.starts_with(kClassResourcePrefix)) {
    return find<DeviceClass>(Symbol(name.substr(kClassResourcePrefix.size())));
  }
  const auto age = [](const DeviceClass& each) { return std::pair(!each.created, each.created); };
  const DeviceClass* newest = nullptr;
  for (const auto& [key, each] : all<DeviceClass>()) {
    if (each.extended_resource != name) continue;
    if (newest == nullptr || age(each) > age(*newest)) newest = &each;
  }
  return newest;
}

std::optional<Object> Catalog::put(Object object) {
  return std::visit(
      [this]<typename T>(T& fresh) -> std::optional<Object> {
        auto& shelf = std::get<std::map<Name, T>>(shelves_);
        const auto [entry, added] = index_->by_name[kObjectType<T>].try_emplace(filing_name(fresh));
        if (added) entry->second = &shelf.try_emplace(shelf.end(), entry->first)->second;
        T& filed = *static_cast<T*>(entry->second);
        if (!added) index_->leave(filed);
        std::swap(filed, fresh);
        index_->enter(filed);
        if (added) return std::nullopt;
        return std::move(fresh);
      },
      object);
}

std::optional<Object> Catalog::erase(const Object& object) {
  return std::visit(
      [this]<typename T>(const T& gone) -> std::optional<Object> {
        auto& shelf = std::get<std::map<Name, T>>(shelves_);
        auto entry = shelf.extract(filing_name(gone));
        if (!entry) return std::nullopt;
        index_->by_name[kObjectType<T>].erase(entry.key());
        index_->leave(entry.mapped());
        return std::move(entry.mapped());
      },
      object);
}

}  // namespace berth::kube
