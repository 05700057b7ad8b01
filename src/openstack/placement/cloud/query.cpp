#include "openstack/placement/cloud/query.h"

#include <fmt/core.h>

#include "base/text.h"

namespace berth::placement {
namespace {

template <typename Key>
std::string any_of(const std::set<Key>& keys) {
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const Key& key : keys) names.emplace_back(key.str());
  return (keys.size() > 1 ? "in:" : "") + join(names, ",");
}

// The plain and the forbidden traits share one parameter, which every version takes.
void add_traits(std::vector<http::Parameter>& parameters, const std::string& name,
                const Condition<Symbol>& traits) {
  std::vector<std::string> plain;
  for (const std::set<Symbol>& choice : traits.required) {
    if (choice.size() == 1) {
      plain.push_back(any_of(choice));
    } else {
      parameters.push_back({name, any_of(choice)});
    }
  }
  for (const Symbol& trait : traits.forbidden) plain.push_back("!" + trait.str());
  if (!plain.empty()) parameters.push_back({name, join(plain, ",")});
}

}  // namespace

std::string describe_any(const std::set<Symbol>& traits) { return any_of(traits); }
std::string describe_any(const std::set<Uuid>& aggregates) { return any_of(aggregates); }

std::string describe(const Resources& resources) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : resources) {
    parts.push_back(fmt::format("{}:{}", name.str(), amount));
  }
  return join(parts, ",");
}

std::vector<http::Parameter> to_parameters(const Query& query) {
  std::vector<http::Parameter> parameters;
  std::size_t suffixed = 0;
  for (const Group& group : query.groups) {
    const auto add = [&](const char* name, std::string value) {
      parameters.push_back({name + group.suffix, std::move(value)});
    };
    if (!group.resources.empty()) add("resources", describe(group.resources));
    add_traits(parameters, "required" + group.suffix, group.traits);
    for (const std::set<Uuid>& choice : group.aggregates.required) add("member_of", any_of(choice));
    if (const auto& shunned = group.aggregates.forbidden; !shunned.empty()) {
      add("member_of", "!" + any_of(shunned));
    }
    if (group.in_tree) add("in_tree", std::string(group.in_tree->str()));
    suffixed += group.suffix.empty() ? 0 : 1;
  }
  if (suffixed > 1) parameters.push_back({"group_policy", query.isolate ? "isolate" : "none"});
  add_traits(parameters, "root_required", query.root_traits);
  for (const std::set<std::string>& suffixes : query.same_subtree) {
    parameters.push_back(
        {"same_subtree", join(std::vector(suffixes.begin(), suffixes.end()), ",")});
  }
  if (query.limit) parameters.push_back({"limit", std::to_string(*query.limit)});
  return parameters;
}

std::string describe(const Query& query) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : to_parameters(query)) {
    pairs.push_back(fmt::format("{}={}", name, value));
  }
  return join(pairs, "&");
}

}  // namespace berth::placement
