#include <algorithm>
#include <array>

#include "base/text.h"
#include "openstack/placement/api/bodies.h"
#include "openstack/placement/api/handlers.h"
#include "openstack/placement/api/parameters.h"
#include "openstack/placement/cloud/record_json.h"
#include "openstack/placement/cloud/slots.h"

namespace berth::placement {
namespace {

constexpr std::string_view kParentKey = "parent_provider_uuid";

std::string path_of(const Provider& provider) {
  return fmt::format("/resource_providers/{}", provider.uuid.str());
}

void write_provider(Writer& out, const Call& call, const Provider& provider, const Uuid& root) {
  constexpr std::array<std::pair<const char*, int>, 5> kRelations{
      {{"inventories", 0}, {"usages", 0}, {"aggregates", 1}, {"traits", 6}, {"allocations", 11}}};
  const std::string self = call.link(path_of(provider));
  out.begin_object().field("uuid", provider.uuid.str()).field("name", provider.name);
  out.field("generation", number(provider.generation)).key("links").begin_array();
  out.begin_object().field("rel", "self").field("href", self).end_object();
  for (const auto& [relation, version] : kRelations) {
    if (!call.since(version)) continue;
    out.begin_object().field("rel", relation).field("href", self + "/" + relation).end_object();
  }
  out.end_array();
  if (call.since(14)) {
    out.field(kParentKey, provider.parent ? std::optional(provider.parent->str()) : std::nullopt);
    out.field("root_provider_uuid", root.str());
  }
  out.end_object();
}

// The provider need not be in the cloud, but its parent must.
http::Response provider_answer(const Call& call, const Cloud& cloud, const Provider& provider,
                               std::optional<Timestamp> modified) {
  const Provider& root =
      provider.parent ? cloud.provider(cloud.root(*cloud.find(*provider.parent))) : provider;
  Writer out;
  write_provider(out, call, provider, root.uuid);
  return call.answer(out.take(), modified);
}

HostSet only(const Cloud& cloud, std::optional<HostId> host) {
  HostSet hosts = cloud.nobody();
  if (host) hosts.insert(*host);
  return hosts;
}

// Placement looks at a name only if no earlier filter has, on its own, left nothing.
void check_names(const Cloud& cloud, const Group& group) {
  const auto check_traits = [&](const Condition<Symbol>& traits) {
    if (const auto fault = unknown_trait_fault(cloud, traits)) {
      throw refusal(400, "Invalid trait(s) in \"required\" parameter: {}", *fault);
    }
  };
  if (group.in_tree && !cloud.find(*group.in_tree)) return;
  check_traits({group.traits.required});
  if (!group.traits.required.empty() && having_required(cloud, group.traits).empty()) return;
  check_traits(group.traits);
  if (!group.aggregates.required.empty() && having_required(cloud, group.aggregates).empty()) {
    return;
  }
  if (const auto fault = unknown_class_fault(cloud, group.resources)) {
    throw refusal(400, "Invalid resource class in resources parameter: {}", *fault);
  }
}

Field::Names with_parent(const Call& call, Field::Names names) {
  if (call.since(14)) names.push_back(kParentKey);
  return names;
}

std::optional<Uuid> decode_parent(const Field& body) {
  return body[kParentKey].is_null() ? std::nullopt : std::optional(body[kParentKey].uuid());
}

std::optional<std::string_view> move_fault(const Call& call, const Cloud& cloud, HostId host,
                                           const std::optional<Uuid>& parent) {
  const std::optional<Uuid>& current = cloud.provider(host).parent;
  const std::optional<HostId> target = parent ? cloud.find(*parent) : std::nullopt;
  if (parent && !target) return "parent provider UUID does not exist.";
  if (current && current != parent && !call.since(37)) {
    return parent ? "re-parenting a provider is not currently allowed."
                  : "un-parenting a provider is not currently allowed.";
  }
  if (target && cloud.is_within(*target, host)) {
    return "creating loop in the provider tree is not allowed.";
  }
  return std::nullopt;
}

void expect_generation(const Provider& provider, Generation expected) {
  if (provider.generation == expected) return;
  throw refusal(409,
                "Resource provider's generation already changed. Please update the generation and "
                "try again.")
      .coded(code::kConcurrentUpdate);
}

http::Response traits_answer(const Call& call, const Provider& provider) {
  Writer out;
  write_names(out.begin_object(), "traits", provider.traits);
  return call.answer(out.field(kGenerationKey, number(provider.generation)).end_object());
}

// Unlike other writes, one that changes nothing leaves the generation alone.
const Provider& replace_traits(Draft& draft, HostId host, std::set<Symbol> traits) {
  if (draft.cloud().provider(host).traits == traits) return draft.cloud().provider(host);
  Provider& provider = draft.advance(host);
  provider.traits = std::move(traits);
  return provider;
}

template <typename Uuids>
http::Response aggregates_answer(const Call& call, const Uuids& aggregates, Generation generation) {
  Writer out;
  write_names(out.begin_object(), "aggregates", aggregates);
  if (call.since(19)) out.field(kGenerationKey, number(generation));
  return call.answer(out.end_object());
}

std::optional<HostId> find_in_path(const Call& call, const Cloud& cloud) {
  const std::optional<Uuid> uuid = Uuid::parse(call.arguments[0]);
  return uuid ? cloud.find(*uuid) : std::nullopt;
}

}  // namespace

HostId provider_in_path(const Call& call, const Cloud& cloud) {
  if (const std::optional<HostId> host = find_in_path(call, cloud)) return *host;
  throw refusal(404, "No resource provider with uuid {} found", call.arguments[0]).without_vary();
}

HostId provider_in_path_varying(const Call& call, const Cloud& cloud) {
  if (const std::optional<HostId> host = find_in_path(call, cloud)) return *host;
  throw refusal(404,
                "Resource provider '{0}' not found: No resource provider with uuid {0} found{1}",
                call.arguments[0], call.request.method == "DELETE" ? " for delete" : "");
}

http::Response list_providers(Call& call, const Cloud& cloud) {
  const Parameters parameters(call, [&](std::string_view name) {
    return name == "name" || name == "uuid" || (name == "member_of" && call.since(3)) ||
           (name == "resources" && call.since(4)) || (name == "in_tree" && call.since(14)) ||
           (name == "required" && call.since(18));
  });
  const std::optional<Uuid> uuid = parameters.uuid("uuid");
  const Group group{.resources = parameters.resources("resources"),
                    .traits = parameters.traits("required"),
                    .aggregates = parameters.aggregates("member_of"),
                    .in_tree = parameters.uuid("in_tree")};
  check_names(cloud, group);

  HostSet hosts = eligible_for(cloud, {&group, group.resources});
  if (uuid) hosts &= only(cloud, cloud.find(*uuid));
  if (const std::string name(parameters.last("name").value_or("")); !name.empty()) {
    hosts &= only(cloud, cloud.find_named(name));
  }
  Writer out;
  std::optional<Timestamp> newest;
  out.begin_object().array("resource_providers", cloud.in_order(hosts), [&](HostId host) {
    const Provider& provider = cloud.provider(host);
    if (!allows(provider, group.resources)) return;
    write_provider(out, call, provider, cloud.provider(cloud.root(host)).uuid);
    newest = std::max(newest, std::optional(provider.modified.value_or(call.now)));
  });
  return call.answer(out.end_object().take(), newest.value_or(call.now));
}

http::Response show_provider(Call& call, const Cloud& cloud) {
  const Provider& provider = cloud.provider(provider_in_path(call, cloud));
  return provider_answer(call, cloud, provider, provider.modified.value_or(call.now));
}

http::Response create_provider(Call& call, Draft& draft) {
  const Cloud& cloud = draft.cloud();
  const Field body(call.json());
  body.properties({"name"}, with_parent(call, {"uuid"}));
  Provider provider{.uuid = body.has("uuid") ? body["uuid"].uuid() : Uuid::random(),
                    .name = std::string(body["name"].text(0, kLongestProviderName)),
                    .parent = decode_parent(body)};
  if (!provider.parent) provider.modified = call.now;

  const auto invalid = [&](std::string_view reason) {
    return refusal(400,
                   "Unable to create resource provider \"{}\", {}: Object action create failed "
                   "because: {}",
                   provider.name, provider.uuid.str(), reason);
  };
  if (provider.name.empty()) throw invalid("name is required");
  if (provider.parent == provider.uuid) {
    throw invalid(
        "parent provider UUID cannot be same as UUID. Please set parent provider UUID to None if "
        "there is no parent.");
  }
  if (provider.parent && !cloud.find(*provider.parent)) {
    throw invalid("parent provider UUID does not exist.");
  }
  // With both taken it names the UUID: Nova takes that to mean that a colleague got there first.
  const bool uuid_taken = cloud.find(provider.uuid).has_value();
  if (uuid_taken || cloud.find_named(provider.name)) {
    throw refusal(409, "Conflicting resource provider {}: {} already exists.",
                  uuid_taken ? "uuid" : "name", uuid_taken ? provider.uuid.str() : provider.name)
        .coded(code::kDuplicateName);
  }

  http::Response response =
      call.since(20) ? provider_answer(call, cloud, provider, call.now) : http::Response{201};
  call.locate(response, path_of(provider));
  draft.add_provider(std::move(provider));
  return response;
}

http::Response update_provider(Call& call, Draft& draft) {
  const Cloud& cloud = draft.cloud();
  const HostId host = provider_in_path(call, cloud);
  const Provider& before = cloud.provider(host);
  const Field body(call.json());
  body.properties({"name"}, with_parent(call, {}));
  const std::string name(body["name"].text(0, kLongestProviderName));
  const std::optional<Uuid> parent = body.has(kParentKey) ? decode_parent(body) : before.parent;
  if (const auto fault = move_fault(call, cloud, host, parent)) {
    throw refusal(400,
                  "Unable to save resource provider {}: Object action update failed because: {}",
                  before.uuid.str(), *fault);
  }
  if (cloud.find_named(name).value_or(host) != host) {
    throw refusal(409, "Conflicting resource provider {} already exists.", name)
        .coded(code::kDuplicateName);
  }
  if (name == before.name && parent == before.parent) {
    return provider_answer(call, cloud, before, before.modified);
  }

  // The providers below it are shown with their root, so a new root changes them too.
  if ((parent ? cloud.root(*cloud.find(*parent)) : host) != cloud.root(host)) {
    for (const HostId below : cloud.tree(host)) {
      if (cloud.is_within(below, host)) draft.edit(below);
    }
  }
  Provider& after = draft.edit(host);
  after.name = name;
  after.parent = parent;
  return provider_answer(call, cloud, after, before.modified ? after.modified : std::nullopt);
}

http::Response delete_provider(Call& call, Draft& draft) {
  draft.remove_provider(provider_in_path_varying(call, draft.cloud()));
  return no_content();
}

http::Response show_provider_traits(Call& call, const Cloud& cloud) {
  return traits_answer(call, cloud.provider(provider_in_path_varying(call, cloud)));
}

http::Response set_provider_traits(Call& call, Draft& draft) {
  const Field body(call.json());
  const Generation expected = decode_generation(body.properties({"traits", kGenerationKey}));
  std::set<Symbol> traits;
  body["traits"].items(0, [&](const Field& name) { traits.emplace(name.text(1, kLongestName)); });
  const HostId host = provider_in_path(call, draft.cloud());
  expect_generation(draft.cloud().provider(host), expected);
  std::vector<std::string> unknown;
  for (const Symbol& trait : traits) {
    if (!draft.cloud().knows(Vocabulary::kTraits, trait)) unknown.push_back(trait.str());
  }
  if (!unknown.empty()) throw refusal(400, "No such trait {}", join(unknown, ", "));
  return traits_answer(call, replace_traits(draft, host, std::move(traits)));
}

http::Response delete_provider_traits(Call& call, Draft& draft) {
  replace_traits(draft, provider_in_path(call, draft.cloud()), {});
  return no_content();
}

http::Response show_aggregates(Call& call, const Cloud& cloud) {
  const Provider& provider = cloud.provider(provider_in_path(call, cloud));
  return aggregates_answer(call, provider.aggregates, provider.generation);
}

http::Response set_aggregates(Call& call, Draft& draft) {
  const HostId host = provider_in_path(call, draft.cloud());
  const Field body(call.json());
  const Field list =
      call.since(19) ? body.properties({"aggregates", kGenerationKey})["aggregates"] : body;
  std::vector<Uuid> as_sent;
  list.items(0, [&](const Field& item) { as_sent.push_back(item.uuid()); });
  std::set<Uuid> aggregates(as_sent.begin(), as_sent.end());
  if (aggregates.size() < as_sent.size()) list.fail("uniqueItems", "has non-unique elements");

  if (call.since(19)) {
    expect_generation(draft.cloud().provider(host), decode_generation(body));
    draft.advance(host);
  }
  Provider& provider = draft.edit(host);
  provider.aggregates = std::move(aggregates);
  // Before 1.19 the provider itself counts as unchanged.
  if (!call.since(19)) provider.modified = draft.cloud().provider(host).modified;
  return aggregates_answer(call, as_sent, provider.generation);
}

}  // namespace berth::placement
