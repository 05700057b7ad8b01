#include "openstack/common/words.h"
#include "openstack/placement/api/bodies.h"
#include "openstack/placement/api/handlers.h"
#include "openstack/placement/api/parameters.h"
#include "openstack/placement/cloud/names.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::placement {
namespace {

const Consumer* consumer_in_path(const Call& call, const Cloud& cloud) {
  const std::optional<Uuid> uuid = Uuid::parse(call.arguments[0]);
  return uuid ? cloud.consumer(*uuid) : nullptr;
}

std::string_view type_of(const Consumer& consumer) {
  return consumer.type.empty() ? std::string_view("unknown") : consumer.type.str();
}

struct Usage {
  Resources resources;
  std::int64_t consumers = 0;
};

std::optional<std::string_view> decode_name(const Parameters& parameters, std::string_view key) {
  const std::optional<std::string_view> name = parameters.last(key);
  if (name && name->empty()) throw bad_parameter("'' is too short", "minLength");
  if (name && openstack::count_characters(*name) > kLongestName) {
    throw bad_parameter(python_quoted(*name) + " is too long", "maxLength");
  }
  return name;
}

}  // namespace

http::Response show_allocations(Call& call, const Cloud& cloud) {
  const Consumer* const consumer = consumer_in_path(call, cloud);
  if (consumer == nullptr) return call.answer(R"({"allocations":{}})", call.now);
  HostSet hosts = cloud.nobody();
  for (const auto& [uuid, resources] : consumer->allocations) hosts.insert(*cloud.find(uuid));
  Writer out;
  out.begin_object().key("allocations").begin_object();
  // The `openstack` client prints them in this order.
  for (const HostId host : cloud.in_order(hosts)) {
    const Provider& provider = cloud.provider(host);
    write_resources(out.key(provider.uuid.str()).begin_object(),
                    consumer->allocations.at(provider.uuid));
    out.field("generation", number(provider.generation)).end_object();
  }
  out.end_object();
  if (call.since(12)) {
    out.field("project_id", consumer->project.str()).field("user_id", consumer->user.str());
  }
  if (call.since(28)) out.field("consumer_generation", number(consumer->generation));
  if (call.since(38)) out.field("consumer_type", type_of(*consumer));
  return call.answer(out.end_object());
}

http::Response show_provider_allocations(Call& call, const Cloud& cloud) {
  const HostId host = provider_in_path_varying(call, cloud);
  const Provider& provider = cloud.provider(host);
  Writer out;
  out.begin_object().key("allocations").begin_object();
  for (const Uuid& uuid : cloud.holders(host)) {
    const Consumer& consumer = *cloud.consumer(uuid);
    write_resources(out.key(uuid.str()).begin_object(), consumer.allocations.at(provider.uuid));
    if (call.since(28)) out.field("consumer_generation", number(consumer.generation));
    out.end_object();
  }
  out.end_object().field(kGenerationKey, number(provider.generation));
  return call.answer(out.end_object());
}

http::Response show_provider_usages(Call& call, const Cloud& cloud) {
  const HostId host = provider_in_path_varying(call, cloud);
  const Provider& provider = cloud.provider(host);
  Writer out;
  out.begin_object()
      .field(kGenerationKey, number(provider.generation))
      .key("usages")
      .begin_object();
  for (const auto& [name, inventory] : provider.inventories) {
    out.field(name.str(), cloud.used(host, name));
  }
  return call.answer(out.end_object().end_object());
}

http::Response show_usages(Call& call, const Cloud& cloud) {
  const Parameters parameters(call, [&](std::string_view name) {
    return name == "project_id" || name == "user_id" || (name == "consumer_type" && call.since(38));
  });
  const std::optional<std::string_view> project = decode_name(parameters, "project_id");
  const std::optional<std::string_view> user = decode_name(parameters, "user_id");
  const std::optional<std::string_view> type = decode_name(parameters, "consumer_type");
  if (!project) throw bad_parameter("'project_id' is a required property", "required");
  if (type && type != "all" && type != "unknown" && !is_well_formed(*type)) {
    throw bad_parameter(fmt::format("'{}' does not match '^[A-Z0-9_]+$|^all|^unknown$'", *type),
                        "pattern");
  }

  const bool together = type == "all" || !call.since(38);
  std::map<std::string_view, Usage> by_type;
  for (const Uuid& uuid : cloud.consumers_of(Symbol(*project))) {
    const Consumer& consumer = *cloud.consumer(uuid);
    if ((user && consumer.user != *user) || (!together && type && type != type_of(consumer))) {
      continue;
    }
    Usage& usage = by_type[together ? "all" : type_of(consumer)];
    ++usage.consumers;
    for (const auto& [provider, resources] : consumer.allocations) {
      for (const auto& [name, amount] : resources) usage.resources[name] += amount;
    }
  }
  Writer out;
  out.begin_object().key("usages").begin_object();
  for (const auto& [heading, usage] : by_type) {
    if (call.since(38)) out.key(heading).begin_object();
    for (const auto& [name, amount] : usage.resources) out.field(name.str(), amount);
    if (call.since(38)) out.field("consumer_count", usage.consumers).end_object();
  }
  return call.answer(out.end_object().end_object());
}

http::Response set_allocations(Call& call, Draft& draft) {
  const std::optional<Uuid> consumer = Uuid::parse(call.arguments[0]);
  if (!consumer) throw refusal(400, "Malformed consumer_uuid: {}", call.arguments[0]);
  const Claim claim = decode_claim(call, *consumer, Field(call.json()), call.since(28));
  draft.check_parties({&claim, 1});
  draft.allocate({&claim, 1},
                 fmt::format("Unable to allocate inventory for consumer {}:", consumer->str()));
  return no_content();
}

http::Response set_many_allocations(Call& call, Draft& draft) {
  const std::vector<Claim> claims = decode_claims(call, Field(call.json()), 1);
  draft.check_parties(claims);
  draft.allocate(claims, "Unable to allocate inventory");
  return no_content();
}

http::Response delete_allocations(Call& call, Draft& draft) {
  const Consumer* const consumer = consumer_in_path(call, draft.cloud());
  if (consumer == nullptr) {
    throw refusal(404, "No allocations for consumer '{}'", call.arguments[0]);
  }
  draft.remove_consumer(consumer->uuid);
  return no_content();
}

}  // namespace berth::placement
