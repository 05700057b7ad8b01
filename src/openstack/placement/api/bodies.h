#pragma once

#include <vector>

#include "openstack/placement/api/call.h"
#include "openstack/placement/api/draft.h"
#include "openstack/placement/api/field.h"

// The parts of request bodies that several routes share.
namespace berth::placement {

inline constexpr std::string_view kGenerationKey = "resource_provider_generation";

extern const Pattern kNamePattern;
extern const Pattern kCustomNamePattern;

// Of an object that has passed properties().
Generation decode_generation(const Field& owner);

// `also` names what else the object must have.
Inventory decode_inventory(const Field& record, Field::Names also = {});

struct Restock {
  Generation expected;
  Inventories inventories;
};
Restock decode_restock(const Field& body);

// An object with UUIDs for keys.
void for_each_by_uuid(const Field& object, std::size_t least,
                      const std::function<void(const Uuid&, const Field&)>& visit);

Claim decode_claim(const Call& call, const Uuid& consumer, const Field& body, bool may_be_empty);
std::vector<Claim> decode_claims(const Call& call, const Field& by_consumer, std::size_t least);

}  // namespace berth::placement
