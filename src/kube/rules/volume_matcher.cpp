#include "kube/rules/volume_matcher.h"

#include <algorithm>

#include "kube/rules/claims.h"

namespace berth::kube {

bool awaits_node(const Claim& claim, const Catalog& catalog) {
  if (!claim.volume.empty()) return false;
  const auto* storage_class = catalog.find<StorageClass>(claim.storage_class());
  return storage_class != nullptr &&
         (storage_class->waits_for_consumer || (claim.is_new && storage_class->provisions()));
}

VolumeMatcher::VolumeMatcher(const Pod& pod, View& view) : view_(view) {
  for_each_claim(pod, view, [&](std::size_t, const Mount&, const Claim* claim) {
    if (claim != nullptr && awaits_node(*claim, view.catalog()) &&
        std::ranges::count(wants_, claim, &Want::claim) == 0) {
      wants_.push_back(want_of(*claim));
    }
  });
  // The smallest claim chooses first. Those that are being provisioned already have no choice.
  std::ranges::stable_sort(wants_, {}, [](const Want& want) {
    return std::pair(want.claim->selected_node.empty(), want.claim->spec.size);
  });
}

VolumeMatcher::Want VolumeMatcher::want_of(const Claim& claim) {
  const Catalog& catalog = view_.catalog();
  const StorageClass& storage_class = *catalog.find<StorageClass>(claim.storage_class());
  HostSet& provisionable = view_.sets().copy(view_.cluster().nodes());
  if (!storage_class.provisions()) provisionable.clear();
  if (!storage_class.allowed_topologies.empty()) {
    view_.nodes().keep_matching(storage_class.allowed_topologies, provisionable);
  }
  const auto* driver = catalog.find<CsiDriver>(storage_class.provisioner);
  const bool reports = driver != nullptr && driver->reports_capacity;
  return {&claim, catalog.volume_reserved_for(claim), &provisionable,
          reports ? &view_.storage().capacities(claim.storage_class()) : nullptr};
}

bool VolumeMatcher::has_sizes() const {
  return std::ranges::any_of(wants_, [&](const Want& want) {
    return want.reserved != nullptr || want.capacities != nullptr ||
           view_.catalog().unclaimed_volumes().first_for(
               *want.claim, [](const Volume&) { return true; }) != nullptr;
  });
}

std::optional<std::vector<ClaimSpec>> VolumeMatcher::specs() const {
  std::vector<ClaimSpec> all;
  for (const Want& want : wants_) {
    if (!want.takes_from_stock()) return std::nullopt;
    all.push_back(want.claim->spec);
  }
  return all;
}

VolumeMatcher::Lack VolumeMatcher::match(HostId host) {
  chosen_.assign(wants_.size(), nullptr);
  for (const Want& want : wants_) {
    const Symbol& selected = want.claim->selected_node;
    if (!selected.empty() && selected != view_.cluster().node(host).name) return Lack::kVolume;
  }
  for (std::size_t i = 0; i < wants_.size(); ++i) {
    const Want& want = wants_[i];
    chosen_[i] = choose(want, host);
    if (chosen_[i] != nullptr) continue;
    if (!want.provisionable->contains(host)) return Lack::kVolume;
    if (want.capacities != nullptr && want.capacities->source_for(*want.claim, host) == nullptr) {
      return Lack::kStorage;
    }
  }
  return Lack::kNone;
}

const Volume* VolumeMatcher::choose(const Want& want, HostId host) const {
  if (want.takes_from_stock()) return view_.storage().stock().best_for(*want.claim, host, chosen_);
  if (!want.claim->selected_node.empty()) return nullptr;
  const std::optional<NodeSelector>& reach = want.reserved->node_affinity;
  return !reach || matches(*reach, view_.cluster().node(host)) ? want.reserved : nullptr;
}

bool VolumeMatcher::match_by_sets(const HostSet& hosts, HostSet& no_volume, HostSet& no_storage) {
  if (!are_nested()) return false;
  SetPool& sets = view_.sets();
  HostSet& left = sets.copy(hosts);
  for (const Want& want : wants_) {
    if (want.claim->selected_node.empty()) continue;
    const std::optional<HostId> selected = view_.cluster().find_node(want.claim->selected_node);
    const bool is_left = selected && left.contains(*selected);
    left.clear();
    if (is_left) left.insert(*selected);
  }
  HostSet& bare = sets.any();
  HostSet& served = sets.any();
  for (std::size_t i = 0; i < wants_.size(); ++i) {
    const Want& want = wants_[i];
    served = left;
    keep_stocked(i, served);
    bare = left;
    bare -= served;
    bare &= *want.provisionable;
    if (want.capacities != nullptr) {
      no_storage |= bare;
      want.capacities->keep_roomy(*want.claim, bare);
      no_storage -= bare;
    }
    left = served;
    left |= bare;
  }
  no_volume = hosts;
  no_volume -= left;
  no_volume -= no_storage;
  return true;
}

// Whether the claims of each class differ in size alone, so that a volume that suits one suits all
// that choose before it.
bool VolumeMatcher::are_nested() const {
  if (std::ssize(wants_) > VolumeStock::kPlenty) return false;
  for (const Want& a : wants_) {
    for (const Want& b : std::span(wants_.data(), &a)) {
      if (a.claim->storage_class() != b.claim->storage_class()) continue;
      ClaimSpec resized = a.claim->spec;
      resized.size = b.claim->spec.size;
      if (a.takes_from_stock() && b.takes_from_stock() && resized != b.claim->spec) return false;
    }
  }
  return true;
}

// Keeps the hosts on which the claim gets a volume that exists. That takes one volume of its size,
// two of the size of the claim of its class that chooses just before it, and so on.
void VolumeMatcher::keep_stocked(std::size_t position, HostSet& hosts) {
  const Want& want = wants_[position];
  if (!want.claim->selected_node.empty()) return hosts.clear();
  if (want.reserved != nullptr) {
    const std::optional<NodeSelector>& reach = want.reserved->node_affinity;
    if (reach) view_.nodes().keep_matching(*reach, hosts);
    return;
  }
  std::int32_t needed = 0;
  for (const Want& rival : std::span(wants_).first(position + 1) | std::views::reverse) {
    if (rival.takes_from_stock() && rival.claim->storage_class() == want.claim->storage_class()) {
      view_.storage().stock().keep_stocked(*rival.claim, ++needed, hosts);
    }
  }
}

VolumeMatcher::Uses VolumeMatcher::uses_on(HostId host) const {
  const bool any_chosen = std::ranges::count(chosen_, nullptr) != std::ssize(chosen_);
  Uses uses;
  for (std::size_t i = 0; i < wants_.size(); ++i) {
    const Want& want = wants_[i];
    const StorageCapacity* source =
        want.capacities != nullptr ? want.capacities->source_for(*want.claim, host) : nullptr;
    if (any_chosen ? chosen_[i] == nullptr : source == nullptr) continue;
    Use& use = uses[want.claim->storage_class()];
    use.requested += want.claim->spec.size.units();
    use.capacity = any_chosen ? use.capacity + chosen_[i]->size.units() : source->free.units();
  }
  return uses;
}

std::vector<Reservation> VolumeMatcher::reservations(HostId host) const {
  std::vector<Reservation> all;
  for (std::size_t i = 0; i < wants_.size(); ++i) {
    const Claim& claim = *wants_[i].claim;
    if (chosen_[i] != nullptr) {
      Volume marked = *chosen_[i];
      marked.claim = claim.name;
      marked.claim_uid = claim.uid;
      all.push_back({*chosen_[i], std::move(marked)});
      continue;
    }
    Claim marked = claim;
    marked.selected_node = view_.cluster().node(host).name;
    // Until it is provisioned, its other pods can only wait or follow this one. Where nothing is
    // going to be provisioned, that would tie the pods of a shared volume to one node for good.
    all.push_back({claim, std::move(marked), claim.spec.is_shared()});
  }
  return all;
}

}  // namespace berth::kube
