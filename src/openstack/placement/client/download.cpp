#include "openstack/placement/client/download.h"

#include <fmt/core.h>

#include "openstack/placement/cloud/names.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::placement {
namespace {

Provider read_listed(Value item) {
  const Value parent = item["parent_provider_uuid"];
  return {.uuid = read_uuid(item["uuid"]),
          .name = std::string(item["name"].string()),
          .parent = parent ? std::optional(read_uuid(parent)) : std::nullopt};
}

void read_owner(Value body, Consumer& consumer) {
  const std::string_view type = body["consumer_type"].string();
  consumer.project = Symbol(body["project_id"].string());
  consumer.user = Symbol(body["user_id"].string());
  consumer.type = Symbol(type == "unknown" ? "" : type);
}

// A provider that is deleted meanwhile comes out empty. A part that is withheld is an error.
template <typename Part>
Part download_part(Client& client, const Uuid& provider, std::string_view name,
                   Part (*decode)(Value)) {
  Part part;
  const std::string path = provider_path(provider, name);
  const auto read = [&](Value body) { part = decode(body.require(name)); };
  if (client.find(path, read)) return part;
  const bool listed = !list_providers(client, fmt::format("uuid={}", provider.str())).empty();
  // It may have been deleted and made again.
  if (listed && !client.find(path, read)) {
    throw ServerError(
        fmt::format("GET {}{} gave 404, though the provider is listed", client.name(), path));
  }
  return part;
}

void download_parts(Client& client, Provider& provider) {
  provider.inventories = download_part(client, provider.uuid, "inventories", read_inventories);
  provider.traits = download_part(client, provider.uuid, "traits", read_names);
  provider.aggregates = download_part(client, provider.uuid, "aggregates", read_uuids);
}

}  // namespace

std::vector<Provider> list_providers(Client& client, const std::string& filter) {
  std::vector<Provider> providers;
  client.get("/resource_providers" + (filter.empty() ? "" : "?" + filter), [&](Value answer) {
    for (const Value item : answer.require("resource_providers").items()) {
      providers.push_back(read_listed(item));
    }
  });
  return providers;
}

Change download_providers(Client& client, const std::string& filter) {
  std::vector<Provider> providers = list_providers(client, filter);
  // By provider, then by consumer.
  std::vector<Allocations> held(providers.size());
  in_parallel(providers.size(), [&](std::size_t at) {
    download_parts(client, providers[at]);
    held[at] = download_part(client, providers[at].uuid, "allocations", read_allocations);
  });

  Change change;
  for (std::size_t at = 0; at < providers.size(); ++at) {
    const Uuid uuid = providers[at].uuid;
    for (auto& [holder, resources] : held[at]) {
      Consumer& consumer = *change.consumers.try_emplace(holder, Consumer{holder}).first->second;
      consumer.allocations[uuid] = std::move(resources);
    }
    change.providers[uuid] = std::move(providers[at]);
  }
  return change;
}

void download_owners(Client& client, const std::vector<Consumer*>& consumers) {
  in_parallel(consumers.size(), [&](std::size_t at) {
    Consumer& consumer = *consumers[at];
    client.get(consumer_path(consumer.uuid), [&](Value body) { read_owner(body, consumer); });
  });
}

std::optional<Generation> generation_if_unchanged(Client& client, const Consumer& downloaded) {
  Consumer now{downloaded.uuid};
  Generation generation{};
  client.get(consumer_path(now.uuid), [&](Value body) {
    read_owner(body, now);
    now.allocations = read_allocations(body["allocations"]);
    generation = Generation{body["consumer_generation"].integer()};
  });
  return now == downloaded ? std::optional(generation) : std::nullopt;
}

std::optional<Generation> generation_if_unchanged(Client& client, const Provider& downloaded) {
  Provider now;
  Generation generation{};
  // The generation comes first, so that a write between these reads outdates it.
  const bool exists = client.find(provider_path(downloaded.uuid), [&](Value body) {
    now = read_listed(body);
    generation = Generation{body.require("generation").integer()};
  });
  if (!exists) return std::nullopt;
  download_parts(client, now);
  return now == downloaded ? std::optional(generation) : std::nullopt;
}

std::set<Symbol> list_names(Client& client, Vocabulary vocabulary) {
  std::set<Symbol> names;
  if (vocabulary == Vocabulary::kTraits) {
    client.get("/traits", [&](Value body) { names = read_names(body.require("traits")); });
  } else {
    client.get("/resource_classes", [&](Value body) {
      for (const Value item : body.require("resource_classes").items()) {
        names.emplace(item["name"].string());
      }
    });
  }
  return names;
}

Change download_cloud(Client& client) {
  Change cloud = download_providers(client);
  std::vector<Consumer*> consumers;
  consumers.reserve(cloud.consumers.size());
  for (auto& [uuid, consumer] : cloud.consumers) consumers.push_back(&*consumer);
  download_owners(client, consumers);
  for (const Vocabulary vocabulary : {Vocabulary::kResourceClasses, Vocabulary::kTraits}) {
    for (const Symbol& name : list_names(client, vocabulary)) {
      if (is_custom(name.str())) cloud.names[{vocabulary, name}] = true;
    }
  }
  for (const auto& [uuid, provider] : cloud.providers) {
    for (const Symbol& name : provider->traits) cloud.names[{Vocabulary::kTraits, name}] = true;
    for (const auto& [name, inventory] : provider->inventories) {
      cloud.names[{Vocabulary::kResourceClasses, name}] = true;
    }
  }
  return cloud;
}

}  // namespace berth::placement
