#include "openstack/placement/cloud/rows.h"

#include <fmt/core.h>

#include "openstack/placement/cloud/record_json.h"

namespace berth::placement {
namespace {

std::string encode(const Provider& provider) {
  Writer out;
  out.begin_object().field("name", provider.name).field("generation", number(provider.generation));
  if (provider.parent) out.field("parent", provider.parent->str());
  if (provider.modified) out.field("modified", static_cast<std::int64_t>(*provider.modified));
  write_inventories(out, provider.inventories);
  write_names(out, "traits", provider.traits);
  write_names(out, "aggregates", provider.aggregates);
  return out.end_object().take();
}

Provider decode_provider(const Uuid& uuid, Value body) {
  return {
      .uuid = uuid,
      .name = std::string(body["name"].string()),
      .parent = body["parent"] ? std::optional(read_uuid(body["parent"])) : std::nullopt,
      .generation = Generation{body["generation"].integer()},
      .modified =
          body["modified"] ? std::optional(Timestamp{body["modified"].integer()}) : std::nullopt,
      .inventories = read_inventories(body["inventories"]),
      .traits = read_names(body["traits"]),
      .aggregates = read_uuids(body["aggregates"]),
  };
}

std::string encode(const Consumer& consumer) {
  Writer out;
  out.begin_object().field("project", consumer.project.str()).field("user", consumer.user.str());
  out.field("type", consumer.type.str()).field("generation", number(consumer.generation));
  write_allocations(out, consumer.allocations);
  return out.end_object().take();
}

Consumer decode_consumer(const Uuid& uuid, Value body) {
  return {
      .uuid = uuid,
      .project = Symbol(body["project"].string()),
      .user = Symbol(body["user"].string()),
      .type = Symbol(body["type"].string()),
      .generation = Generation{body["generation"].integer()},
      .allocations = read_allocations(body["allocations"]),
  };
}

}  // namespace

void for_each_row(const Change& change, const std::function<void(const StoredRow&)>& visit) {
  for (const auto& [key, known] : change.names) {
    visit({key.first == Vocabulary::kTraits ? "trait" : "resource_class", key.second.str(),
           known ? "{}" : ""});
  }
  for (const auto& [uuid, provider] : change.providers) {
    visit({"provider", uuid.str(), provider ? encode(*provider) : ""});
  }
  for (const auto& [uuid, consumer] : change.consumers) {
    visit({"consumer", uuid.str(), consumer ? encode(*consumer) : ""});
  }
}

void add_row(Change& change, const StoredRow& row, JsonParser& parser) try {
  const Value body = row.body.empty() ? Value() : parser.parse(row.body);
  if (row.kind == "trait" || row.kind == "resource_class") {
    const auto vocabulary =
        row.kind == "trait" ? Vocabulary::kTraits : Vocabulary::kResourceClasses;
    change.names[{vocabulary, Symbol(row.name)}] = !row.body.empty();
    return;
  }
  const Uuid uuid = read_uuid(row.name, body);
  if (row.kind == "provider") {
    change.providers[uuid] = body ? std::optional(decode_provider(uuid, body)) : std::nullopt;
  } else if (row.kind == "consumer") {
    change.consumers[uuid] = body ? std::optional(decode_consumer(uuid, body)) : std::nullopt;
  } else {
    throw InputError("there is no such kind");
  }
} catch (const InputError& error) {
  throw ServerError(
      fmt::format("the stored {} {} is damaged: {}", row.kind, row.name, error.what()));
}

}  // namespace berth::placement
