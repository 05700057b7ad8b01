#include "openstack/placement/client/download.h"

#include "openstack/placement/cloud/names.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::placement {

std::vector<Provider> list_providers(Client& client, const std::string& filter) {
  std::vector<Provider> providers;
  client.get("/resource_providers" + (filter.empty() ? "" : "?" + filter), [&](Value answer) {
    for (const Value item : answer.require("resource_providers").items()) {
      const Value parent = item["parent_provider_uuid"];
      providers.push_back({.uuid = read_uuid(item["uuid"]),
                           .name = std::string(item["name"].string()),
                           .parent = parent ? std::optional(read_uuid(parent)) : std::nullopt});
    }
  });
  return providers;
}

Change download_providers(Client& client, const std::string& filter) {
  std::vector<Provider> providers = list_providers(client, filter);
  // By provider, then by consumer.
  std::vector<Allocations> held(providers.size());
  in_parallel(providers.size(), [&](std::size_t at) {
    Provider& provider = providers[at];
    // One that is deleted meanwhile comes out empty.
    const auto read = [&](std::string_view part, auto& into, auto decode) {
      client.find(provider_path(provider.uuid, part),
                  [&](Value body) { into = decode(body[part]); });
    };
    read("inventories", provider.inventories, read_inventories);
    read("traits", provider.traits, read_names);
    read("aggregates", provider.aggregates, read_uuids);
    read("allocations", held[at], read_allocations);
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
    client.get("/allocations/" + std::string(consumer.uuid.str()), [&](Value body) {
      const std::string_view type = body["consumer_type"].string();
      consumer.project = Symbol(body["project_id"].string());
      consumer.user = Symbol(body["user_id"].string());
      consumer.type = Symbol(type == "unknown" ? "" : type);
    });
  });
}

std::set<Symbol> list_names(Client& client, Vocabulary vocabulary) {
  std::set<Symbol> names;
  if (vocabulary == Vocabulary::kTraits) {
    client.get("/traits", [&](Value body) { names = read_names(body["traits"]); });
  } else {
    client.get("/resource_classes", [&](Value body) {
      for (const Value item : body["resource_classes"].items()) {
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
