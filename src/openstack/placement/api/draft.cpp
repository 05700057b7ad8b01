#include "openstack/placement/api/draft.h"

#include "base/text.h"
#include "openstack/placement/api/refusal.h"

namespace berth::placement {
namespace {

template <typename Map>
void rename_key(Map& map, const Symbol& from, const Symbol& to) {
  if (auto entry = map.extract(from)) map.emplace(to, entry.mapped());
}

Refusal cannot_allocate(const Symbol& resource_class, const Uuid& provider,
                        std::string_view offence) {
  return refusal(409,
                 "Unable to allocate inventory: Unable to create allocation for '{}' on resource "
                 "provider '{}'. The requested amount would {}.",
                 resource_class.str(), provider.str(), offence);
}

void check_generation(const Claim& claim, const Consumer* current) {
  const auto actual = current != nullptr ? std::optional(current->generation) : std::nullopt;
  if (!claim.checks_generation || claim.expected == actual) return;
  throw refusal(409, "consumer generation conflict - expected {} but got {}",
                actual ? std::to_string(number(*actual)) : "null",
                claim.expected ? std::to_string(number(*claim.expected)) : "None")
      .coded(code::kConcurrentUpdate);
}

}  // namespace

void Draft::set_name(Vocabulary vocabulary, const Symbol& name, bool known) {
  change_.names[{vocabulary, name}] = known;
}

void Draft::rename_resource_class(const Symbol& from, const Symbol& to) {
  set_name(Vocabulary::kResourceClasses, from, false);
  set_name(Vocabulary::kResourceClasses, to, true);
  for (const HostId host : cloud_.with_inventory(from)) {
    rename_key(edit(host).inventories, from, to);
    for (const Uuid& holder : cloud_.holders(host)) {
      Consumer& consumer =
          *change_.consumers.try_emplace(holder, *cloud_.consumer(holder)).first->second;
      rename_key(consumer.allocations.at(cloud_.provider(host).uuid), from, to);
    }
  }
}

void Draft::add_provider(Provider provider) {
  const Uuid uuid = provider.uuid;
  change_.providers[uuid] = std::move(provider);
}

void Draft::remove_provider(HostId host) {
  const Uuid& uuid = cloud_.provider(host).uuid;
  if (!cloud_.children(host).empty()) {
    throw refusal(409,
                  "Unable to delete parent resource provider {}: It has child resource providers.",
                  uuid.str())
        .coded(code::kProviderIsParent);
  }
  if (!cloud_.holders(host).empty()) {
    throw refusal(409, "Unable to delete resource provider {}: Resource provider has allocations.",
                  uuid.str())
        .coded(code::kProviderInUse);
  }
  change_.providers[uuid].reset();
}

const Provider& Draft::provider(HostId host) const {
  const auto edited = change_.providers.find(cloud_.provider(host).uuid);
  return edited == change_.providers.end() ? cloud_.provider(host) : *edited->second;
}

Provider& Draft::edit(HostId host) {
  const Provider& current = cloud_.provider(host);
  Provider& edited = *change_.providers.try_emplace(current.uuid, current).first->second;
  edited.modified = now_;
  return edited;
}

Provider& Draft::advance(HostId host) {
  Provider& edited = edit(host);
  edited.generation = next(edited.generation);
  return edited;
}

std::optional<std::string> Draft::in_use_fault(HostId host, const Inventories& inventories) const {
  std::vector<std::string> lost;
  for (const auto& [name, inventory] : provider(host).inventories) {
    const auto grown = growth_.find({host, name});
    const Amount used = cloud_.used(host, name) + (grown == growth_.end() ? 0 : grown->second);
    if (used > 0 && !inventories.contains(name)) lost.push_back(name.str());
  }
  if (lost.empty()) return std::nullopt;
  return fmt::format("Inventory for '{}' on resource provider '{}' in use.", join(lost, ", "),
                     provider(host).uuid.str());
}

void Draft::check_parties(std::span<const Claim> claims) const {
  for (const Claim& claim : claims) check_generation(claim, cloud_.consumer(claim.wanted.uuid));
  for (const Claim& claim : claims) {
    for (const auto& [uuid, resources] : claim.wanted.allocations) {
      if (cloud_.find(uuid)) continue;
      throw refusal(400, "Allocation for resource provider '{}' that does not exist.", uuid.str());
    }
  }
}

void Draft::check_sizes(const Allocations& allocations) const {
  for (const auto& [uuid, resources] : allocations) {
    const Inventories& inventories = provider(*cloud_.find(uuid)).inventories;
    for (const auto& [name, amount] : resources) {
      const auto inventory = inventories.find(name);
      if (inventory == inventories.end()) {
        throw refusal(409,
                      "Unable to allocate inventory: Inventory for '{}' on resource provider '{}' "
                      "invalid.",
                      name.str(), uuid.str());
      }
      if (!inventory->second.allows(amount)) {
        throw cannot_allocate(name, uuid, "violate inventory constraints");
      }
    }
  }
}

void Draft::count(const Allocations& allocations, Amount sign) {
  for (const auto& [uuid, resources] : allocations) {
    const HostId host = *cloud_.find(uuid);
    for (const auto& [name, amount] : resources) growth_[{host, name}] += sign * amount;
  }
}

void Draft::allocate(std::span<const Claim> claims, std::string_view unknown_class) {
  for (const Claim& claim : claims) {
    for (const auto& [uuid, resources] : claim.wanted.allocations) {
      for (const auto& [name, amount] : resources) {
        if (cloud_.knows(Vocabulary::kResourceClasses, name)) continue;
        throw refusal(400, "{} No such resource class {}.", unknown_class, name.str());
      }
    }
  }

  std::set<Uuid> named;  // A provider that a consumer merely leaves keeps its generation.
  for (const Claim& claim : claims) {
    const Consumer* const current = cloud_.consumer(claim.wanted.uuid);
    Consumer written = claim.wanted;
    const bool releases = written.allocations.empty();
    if (current == nullptr && releases) continue;
    check_sizes(written.allocations);
    count(written.allocations, +1);
    if (current != nullptr) count(current->allocations, -1);
    for (const auto& held : (releases ? *current : written).allocations) named.insert(held.first);
    written.generation = next(current != nullptr ? current->generation : Generation{});
    if (written.type.empty() && current != nullptr) written.type = current->type;
    change_.consumers[claim.wanted.uuid] =
        releases ? std::nullopt : std::optional(std::move(written));
  }

  // Use that does not grow is accepted even above capacity, or nothing could migrate away from an
  // overbooked provider.
  for (const auto& [holding, growth] : growth_) {
    const auto& [host, name] = holding;
    if (growth > 0 &&
        cloud_.used(host, name) + growth > provider(host).inventories.at(name).capacity()) {
      throw cannot_allocate(name, provider(host).uuid, "exceed the capacity");
    }
  }
  for (const Uuid& uuid : named) advance(*cloud_.find(uuid));
}

}  // namespace berth::placement
