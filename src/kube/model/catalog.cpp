#include "kube/model/catalog.h"

namespace berth::kube {
namespace {

Name key_of(const Workload& workload) { return workload_key(workload.kind, workload.name); }
Name key_of(const auto& object) { return object.name; }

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
bool differ(const auto& a, const auto& b) { return a != b; }

}  // namespace

Catalog::Catalog() = default;
Catalog::Catalog(Catalog&&) noexcept = default;
Catalog& Catalog::operator=(Catalog&&) noexcept = default;
Catalog::~Catalog() = default;

const Workload* Catalog::find(const Symbol& ns, const Controller& controller) const {
  if (all<Workload>().empty()) return nullptr;
  const std::optional<WorkloadKind> kind = parse_workload_kind(controller.kind.str());
  return kind ? find<Workload>(workload_key(*kind, {ns, controller.name})) : nullptr;
}

std::optional<Object> Catalog::put(Object object) {
  return std::visit(
      [this]<typename T>(T& fresh) -> std::optional<Object> {
        Shelf<T>& shelf = std::get<Shelf<T>>(shelves_);
        const auto [place, added] = shelf.objects.try_emplace(key_of(fresh));
        if (added || differ(std::as_const(place->second), std::as_const(fresh))) ++shelf.revision;
        std::swap(place->second, fresh);
        if (added) return std::nullopt;
        return std::move(fresh);
      },
      object);
}

std::optional<Object> Catalog::erase(const Object& object) {
  return std::visit(
      [this]<typename T>(const T& gone) -> std::optional<Object> {
        Shelf<T>& shelf = std::get<Shelf<T>>(shelves_);
        auto entry = shelf.objects.extract(key_of(gone));
        if (!entry) return std::nullopt;
        ++shelf.revision;
        return std::move(entry.mapped());
      },
      object);
}

}  // namespace berth::kube
