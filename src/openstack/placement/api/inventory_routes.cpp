#include "openstack/placement/api/bodies.h"
#include "openstack/placement/api/handlers.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::placement {
namespace {

http::Response inventory_answer(const Call& call, const Provider& provider, const Symbol& name) {
  Writer out;
  write_inventory_fields(out.begin_object(), provider.inventories.at(name));
  out.field(kGenerationKey, number(provider.generation)).end_object();
  return call.answer(out.take(), provider.modified);
}

http::Response inventories_answer(const Call& call, const Provider& provider) {
  Writer out;
  out.begin_object().field(kGenerationKey, number(provider.generation));
  write_inventories(out, provider.inventories);
  return call.answer(out.end_object().take(),
                     provider.inventories.empty() ? std::nullopt : provider.modified);
}

void expect_generation(const Provider& provider, Generation expected) {
  if (provider.generation == expected) return;
  throw refusal(409, "resource provider generation conflict").coded(code::kConcurrentUpdate);
}

// From 1.26 all of an inventory may be reserved.
void check_capacity(const Call& call, std::string_view verb, const Provider& provider,
                    const Symbol& name, const Inventory& inventory) {
  if (inventory.capacity() >= (call.since(26) ? 0 : 1)) return;
  throw refusal(400,
                "Unable to {0} inventory for resource provider {1}: Invalid inventory for '{2}' on "
                "resource provider '{1}'. The reserved value is greater than {3}total.",
                verb, provider.uuid.str(), name.str(), call.since(26) ? "" : "or equal to ");
}

std::optional<std::string> class_fault(const Cloud& cloud, const Symbol& name) {
  return unknown_class_fault(cloud, {{name, 0}});
}

const Provider& replace_inventories(Draft& draft, HostId host, Inventories inventories) {
  if (const auto fault = draft.in_use_fault(host, inventories)) {
    throw refusal(409, "update conflict: {}", *fault).coded(code::kInventoryInUse);
  }
  Provider& provider = draft.advance(host);
  provider.inventories = std::move(inventories);
  return provider;
}

HostId provider_to_reshape(const Cloud& cloud, const Uuid& uuid, Generation expected) {
  const std::optional<HostId> host = cloud.find(uuid);
  if (!host) {
    throw refusal(400,
                  "Resource provider {0} in inventories not found: No resource provider with uuid "
                  "{0} found",
                  uuid.str())
        .coded(code::kProviderNotFound);
  }
  if (const Generation actual = cloud.provider(*host).generation; actual != expected) {
    throw refusal(409,
                  "resource provider generation conflict for provider {}: actual: {}, given: {}",
                  uuid.str(), number(actual), number(expected))
        .coded(code::kConcurrentUpdate);
  }
  return *host;
}

}  // namespace

http::Response list_inventories(Call& call, const Cloud& cloud) {
  return inventories_answer(call, cloud.provider(provider_in_path_varying(call, cloud)));
}

http::Response show_inventory(Call& call, const Cloud& cloud) {
  const Provider& provider = cloud.provider(provider_in_path_varying(call, cloud));
  const Symbol name(call.arguments[1]);
  if (!provider.inventories.contains(name)) {
    throw refusal(404, "No inventory of class {} for {}", name.str(), provider.uuid.str());
  }
  return inventory_answer(call, provider, name);
}

http::Response create_inventory(Call& call, Draft& draft) {
  Provider& provider = draft.advance(provider_in_path(call, draft.cloud()));
  const Field body(call.json());
  const Inventory inventory = decode_inventory(body, {"resource_class"});
  const Symbol name(body["resource_class"].text(0, SIZE_MAX, &kNamePattern));
  check_capacity(call, "create", provider, name, inventory);
  if (const auto fault = class_fault(draft.cloud(), name)) {
    throw refusal(400, "Unable to create inventory for resource provider {}: {}",
                  provider.uuid.str(), *fault);
  }
  if (!provider.inventories.emplace(name, inventory).second) {
    throw refusal(409, "Update conflict: the provider already has an inventory of {}", name.str())
        .coded(code::kConcurrentUpdate);
  }
  http::Response response = inventory_answer(call, provider, name);
  response.status = 201;
  call.locate(response, fmt::format("/resource_providers/{}/inventories/{}", provider.uuid.str(),
                                    name.str()));
  return response;
}

http::Response update_inventory(Call& call, Draft& draft) {
  const HostId host = provider_in_path(call, draft.cloud());
  const Symbol name(call.arguments[1]);
  const Field body(call.json());
  const Inventory inventory = decode_inventory(body, {kGenerationKey});
  expect_generation(draft.cloud().provider(host), decode_generation(body));
  Provider& provider = draft.advance(host);
  check_capacity(call, "update", provider, name, inventory);
  if (const auto fault = class_fault(draft.cloud(), name)) {
    throw Refusal(404, *fault).without_vary();
  }
  if (!provider.inventories.contains(name)) {
    throw refusal(400,
                  "No inventory record with resource class for resource provider {}: No inventory "
                  "of class {} found.",
                  provider.uuid.str(), name.str());
  }
  provider.inventories[name] = inventory;
  return inventory_answer(call, provider, name);
}

http::Response delete_inventory(Call& call, Draft& draft) {
  const HostId host = provider_in_path(call, draft.cloud());
  Inventories kept = draft.cloud().provider(host).inventories;
  const std::string& name = call.arguments[1];
  if (kept.erase(Symbol(name)) == 0) {
    throw refusal(404, "No inventory of class {} found for delete", name);
  }
  if (const auto fault = draft.in_use_fault(host, kept)) {
    throw refusal(409, "Unable to delete inventory of class {}: {}", name, *fault)
        .coded(code::kConcurrentUpdate);
  }
  draft.advance(host).inventories = std::move(kept);
  return no_content();
}

http::Response set_inventories(Call& call, Draft& draft) {
  const HostId host = provider_in_path(call, draft.cloud());
  const Provider& provider = draft.cloud().provider(host);
  Restock restock = decode_restock(Field(call.json()));
  expect_generation(provider, restock.expected);
  for (const auto& [name, inventory] : restock.inventories) {
    check_capacity(call, "update", provider, name, inventory);
    if (const auto fault = class_fault(draft.cloud(), name)) {
      throw refusal(400, "Unknown resource class in inventory for resource provider {}: {}",
                    provider.uuid.str(), *fault);
    }
  }
  return inventories_answer(call, replace_inventories(draft, host, std::move(restock.inventories)));
}

http::Response delete_inventories(Call& call, Draft& draft) {
  replace_inventories(draft, provider_in_path(call, draft.cloud()), {});
  return no_content();
}

// The allocations move while each provider has both its old and its new inventories. Clients see
// the steps in the generations.
http::Response reshape(Call& call, Draft& draft) {
  constexpr std::string_view kMalformed = "malformed reshaper data:";
  const Field body(call.json());
  std::vector<std::pair<Uuid, Restock>> restocks;
  for_each_by_uuid(body.properties({"inventories", "allocations"})["inventories"], 1,
                   [&](const Uuid& uuid, const Field& restock) {
                     restocks.emplace_back(uuid, decode_restock(restock));
                   });
  const std::vector<Claim> claims = decode_claims(call, body["allocations"], 0);

  std::map<HostId, Inventories> wanted;
  for (auto& [uuid, restock] : restocks) {
    wanted[provider_to_reshape(draft.cloud(), uuid, restock.expected)] =
        std::move(restock.inventories);
  }
  draft.check_parties(claims);
  for (const auto& [host, inventories] : wanted) {
    if (inventories.empty()) continue;
    Provider& provider = draft.advance(host);
    for (const auto& [name, inventory] : inventories) {
      if (const auto fault = class_fault(draft.cloud(), name)) {
        throw refusal(400, "{} {}", kMalformed, *fault);
      }
      provider.inventories[name] = inventory;
    }
  }
  draft.allocate(claims, kMalformed);
  for (auto& [host, inventories] : wanted) replace_inventories(draft, host, std::move(inventories));
  return no_content();
}

}  // namespace berth::placement
