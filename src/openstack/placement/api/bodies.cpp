#include "openstack/placement/api/bodies.h"

#include <algorithm>
#include <cctype>

#include "openstack/placement/api/settings.h"
#include "openstack/placement/cloud/names.h"

namespace berth::placement {
namespace {

constexpr Pattern kUuidPattern{"^[0-9a-fA-F-]{36}$", [](std::string_view text) {
                                 return text.size() == 36 && Uuid::parse(text).has_value();
                               }};
constexpr Pattern kSuffixPattern{"[a-zA-Z0-9_-]{1,64}", [](std::string_view text) {
                                   return std::ranges::any_of(text, [](unsigned char c) {
                                     return std::isalnum(c) != 0 || c == '_' || c == '-';
                                   });
                                 }};

Resources decode_resources(const Field& resources) {
  Resources decoded;
  resources.entries(kNamePattern, 1, [&](std::string_view name, const Field& amount) {
    decoded[Symbol(name)] = amount.integer(1);
  });
  return decoded;
}

Allocations decode_allocations(const Call& call, const Field& allocations, bool may_be_empty) {
  Allocations decoded;
  if (!call.since(12)) {
    allocations.items(1, [&](const Field& item) {
      item.properties({"resource_provider", "resources"});
      const Uuid provider = item["resource_provider"].properties({"uuid"})["uuid"].uuid();
      decoded[provider] = decode_resources(item["resources"]);
    });
    return decoded;
  }
  for_each_by_uuid(allocations, may_be_empty ? 0 : 1, [&](const Uuid& provider, const Field& item) {
    // A client may send back what it got, so a generation is let through.
    if (item.properties({"resources"}, {"generation"}).has("generation")) {
      item["generation"].integer();
    }
    decoded[provider] = decode_resources(item["resources"]);
  });
  return decoded;
}

// They are part of a candidate, which a client may send back whole. Nothing is done with them.
void check_mappings(const Field& mappings) {
  const auto check = [](std::string_view, const Field& providers) {
    providers.items(1, [](const Field& provider) { provider.uuid(); });
  };
  mappings.entries(kSuffixPattern, 1, check, [](std::string_view) {});
}

}  // namespace

const Pattern kNamePattern{"^[A-Z0-9_]+$", is_well_formed};
const Pattern kCustomNamePattern{"^CUSTOM_[A-Z0-9_]+$", is_custom};

Generation decode_generation(const Field& owner) {
  return Generation{owner[kGenerationKey].integer()};
}

Inventory decode_inventory(const Field& record, Field::Names also) {
  also.insert(also.begin(), "total");
  record.properties(
      also, {kGenerationKey, "reserved", "min_unit", "max_unit", "step_size", "allocation_ratio"});
  if (record.has(kGenerationKey)) decode_generation(record);
  Inventory inventory;
  const auto read = [&](std::string_view name, Amount least, Amount& into) {
    if (record.has(name)) into = record[name].integer(least, Inventory::kLargest);
  };
  read("total", 1, inventory.total);
  read("reserved", 0, inventory.reserved);
  read("min_unit", 1, inventory.min_unit);
  read("max_unit", 1, inventory.max_unit);
  read("step_size", 1, inventory.step_size);
  if (record.has("allocation_ratio")) {
    inventory.allocation_ratio = record["allocation_ratio"].number(Inventory::kLargestRatio);
  }
  return inventory;
}

Restock decode_restock(const Field& body) {
  Restock restock{decode_generation(body.properties({kGenerationKey, "inventories"}))};
  body["inventories"].entries(
      kNamePattern, 0,
      [&](std::string_view name, const Field& record) {
        restock.inventories[Symbol(name)] = decode_inventory(record);
      },
      // It is refused later, as an unknown class.
      [&](std::string_view name) { restock.inventories[Symbol(name)] = {.total = 1}; });
  return restock;
}

void for_each_by_uuid(const Field& object, std::size_t least,
                      const std::function<void(const Uuid&, const Field&)>& visit) {
  object.entries(kUuidPattern, least,
                 [&](std::string_view key, const Field& item) { visit(*Uuid::parse(key), item); });
}

Claim decode_claim(const Call& call, const Uuid& consumer, const Field& body, bool may_be_empty) {
  Field::Names required{"allocations"};
  if (call.since(8)) required.insert(required.end(), {"project_id", "user_id"});
  if (call.since(28)) required.emplace_back("consumer_generation");
  if (call.since(38)) required.emplace_back("consumer_type");
  body.properties(required, call.since(34) ? Field::Names{"mappings"} : Field::Names{});

  Claim claim{
      .wanted = {consumer, call.settings.incomplete_project, call.settings.incomplete_user},
      .checks_generation = call.since(28),
  };
  if (call.since(8)) {
    claim.wanted.project = Symbol(body["project_id"].text(1, kLongestName));
    claim.wanted.user = Symbol(body["user_id"].text(1, kLongestName));
  }
  if (call.since(28) && !body["consumer_generation"].is_null()) {
    claim.expected = Generation{body["consumer_generation"].integer()};
  }
  if (call.since(38)) {
    claim.wanted.type = Symbol(body["consumer_type"].text(1, kLongestName, &kNamePattern));
  }
  claim.wanted.allocations = decode_allocations(call, body["allocations"], may_be_empty);
  if (body.has("mappings")) check_mappings(body["mappings"]);
  return claim;
}

std::vector<Claim> decode_claims(const Call& call, const Field& by_consumer, std::size_t least) {
  std::vector<Claim> claims;
  std::map<Uuid, std::size_t> positions;  // Of two entries for one consumer, the later counts.
  for_each_by_uuid(by_consumer, least, [&](const Uuid& consumer, const Field& body) {
    const auto [position, is_new] = positions.try_emplace(consumer, claims.size());
    if (is_new) claims.emplace_back();
    claims[position->second] = decode_claim(call, consumer, body, true);
  });
  return claims;
}

}  // namespace berth::placement
