#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/placement/api/field.h"
#include "openstack/placement/api/parameters.h"

namespace berth::placement {
namespace {

// The search takes time and stack for each.
constexpr std::size_t kMostGroups = 256;

// Each with the version that brought it.
constexpr std::array<std::pair<std::string_view, int>, 4> kGroupPrefixes{
    {{"in_tree", 31}, {"member_of", 21}, {"required", 17}, {"resources", 10}}};

bool is_positive_number(std::string_view text) {
  return !text.empty() && text[0] != '0' && text.find_first_not_of("0123456789") == text.npos;
}

bool is_suffix(const Call& call, std::string_view text) {
  if (!call.since(33)) return call.since(25) && is_positive_number(text);
  return text.size() <= 64 && std::ranges::all_of(text, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '_' || c == '-';
         });
}

// nullopt unless the parameter belongs to a group.
std::optional<std::string_view> suffix_of(const Call& call, std::string_view name) {
  for (const auto& [prefix, version] : kGroupPrefixes) {
    if (!call.since(version) || !name.starts_with(prefix)) continue;
    const std::string_view suffix = name.substr(prefix.size());
    if (suffix.empty() || is_suffix(call, suffix)) return suffix;
  }
  return std::nullopt;
}

Parameters checked_parameters(const Call& call) {
  if (!call.since(25) && std::ranges::count(http::parse_query(call.request.query()), "resources",
                                            &http::Parameter::name) == 0) {
    throw bad_parameter("'resources' is a required property", "required");
  }
  std::vector<std::string> patterns;
  for (const auto& [prefix, version] : kGroupPrefixes) {
    if (!call.since(std::max(25, version))) continue;
    patterns.push_back(
        fmt::format("^{}({})?$", prefix, call.since(33) ? "[a-zA-Z0-9_-]{1,64}" : "[1-9][0-9]*"));
  }
  const auto known = [&](std::string_view name) {
    return suffix_of(call, name) || (name == "limit" && call.since(16)) ||
           (name == "group_policy" && call.since(25)) ||
           (name == "root_required" && call.since(35)) ||
           (name == "same_subtree" && call.since(36));
  };
  return {call, known, patterns};
}

// The required sets that `forbidden` leaves no way to meet.
std::vector<std::string> contradictions(const Condition<Symbol>& traits) {
  std::vector<std::string> found;
  for (const std::set<Symbol>& choice : traits.required) {
    if (!std::ranges::includes(traits.forbidden, choice)) continue;
    std::vector<std::string> names;
    names.reserve(choice.size());
    for (const Symbol& trait : choice) names.push_back(trait.str());
    found.push_back(join(names, ", "));
  }
  return found;
}

void decode_whole_request(const Parameters& parameters, Query& query) {
  for (const std::string_view limit : parameters.all("limit")) {
    if (!is_positive_number(limit)) {
      throw bad_parameter(fmt::format("'{}' does not match '^[1-9][0-9]*$'", limit), "pattern");
    }
    if (!query.limit) query.limit = parse_integer(limit).value_or(INT64_MAX);
  }
  const std::vector<std::string_view> policies = parameters.all("group_policy");
  for (const std::string_view policy : policies) {
    if (policy == "none" || policy == "isolate") continue;
    throw bad_parameter(fmt::format("'{}' is not one of ['none', 'isolate']", policy), "enum");
  }
  query.isolate = !policies.empty() && policies.front() == "isolate";

  if (parameters.all("root_required").size() > 1) {
    throw refusal(400, "Query parameter 'root_required' may be specified only once.")
        .coded(code::kDuplicateKey);
  }
  query.root_traits = parameters.traits("root_required");
  if (const auto both = contradictions(query.root_traits); !both.empty()) {
    throw refusal(400, "Conflicting required and forbidden traits found in root_required: {}",
                  join(both, ", "))
        .coded(code::kBadValue);
  }
  for (const std::string_view value : parameters.all("same_subtree")) {
    const std::vector<std::string_view> suffixes = openstack::comma_separated(value);
    if (query.same_subtree.emplace_back(suffixes.begin(), suffixes.end()).contains("")) {
      throw refusal(400, "Empty string (unsuffixed group) can not be specified in `same_subtree` ")
          .coded(code::kBadValue);
    }
  }
}

Group decode_group(const Parameters& parameters, const std::string& suffix) {
  Group group{suffix, parameters.resources("resources" + suffix),
              parameters.traits("required" + suffix), parameters.aggregates("member_of" + suffix)};
  for (const std::string_view written : parameters.all("in_tree" + suffix)) {
    group.in_tree = Uuid::parse(trim(written));
    if (group.in_tree) continue;
    throw bad_parameter(
        fmt::format("Expected 'in_tree' parameter to be a format of uuid. Got: {}", written));
  }
  return group;
}

// Before 1.36, every group has resources.
void check_no_orphans(const Query& query) {
  std::vector<std::string> traits;
  std::vector<std::string> aggregates;
  bool bare = false;
  for (const Group& group : query.groups) {
    if (!group.resources.empty()) continue;
    bare = true;
    if (!group.traits.required.empty()) traits.push_back("required" + group.suffix);
    if (!group.aggregates.required.empty() || !group.aggregates.forbidden.empty()) {
      aggregates.push_back("member_of" + group.suffix);
    }
  }
  if (!traits.empty()) {
    throw refusal(400,
                  "All traits parameters must be associated with resources.  Found the following "
                  "orphaned traits keys: {}",
                  join(traits, ", "));
  }
  if (!aggregates.empty()) {
    throw refusal(400,
                  "All member_of parameters must be associated with resources. Found the following "
                  "orphaned member_of keys: {}",
                  join(aggregates, ", "));
  }
  if (bare) throw refusal(400, "All request groups must specify resources.");
  if (query.groups.empty()) {
    throw refusal(400,
                  "At least one request group (`resources` or `resources{{$S}}`) is required.");
  }
}

// From 1.36, a group without resources must be tied to others by same_subtree.
void check_subtrees(const Query& query) {
  if (std::ranges::all_of(query.groups, &Resources::empty, &Group::resources)) {
    throw refusal(400, "There must be at least one resources or resources[$S] parameter.")
        .coded(code::kMissingValue);
  }
  std::set<std::string> tied;
  for (const auto& suffixes : query.same_subtree) tied.insert(suffixes.begin(), suffixes.end());
  std::vector<std::string> loose;
  std::vector<std::string> real;
  for (const Group& group : query.groups) {
    real.push_back(group.suffix);
    if (tied.erase(group.suffix) == 0 && group.resources.empty()) loose.push_back(group.suffix);
  }
  if (!loose.empty()) {
    throw refusal(400,
                  "Resourceless suffixed group request should be specified in `same_subtree` query "
                  "param: bad group(s) - [{}].",
                  python_list(loose))
        .coded(code::kBadValue);
  }
  if (!tied.empty()) {
    throw refusal(400,
                  "Real suffixes should be specified in `same_subtree`: [{}] not found in [{}].",
                  python_list({tied.begin(), tied.end()}), python_list(real))
        .coded(code::kBadValue);
  }
}

void check_consistent(const Query& query, bool has_policy) {
  std::vector<std::string> conflicts;
  std::size_t suffixed = 0;
  for (const Group& group : query.groups) {
    for (const std::string& names : contradictions(group.traits)) {
      conflicts.push_back(fmt::format("required{}: ({})", group.suffix, names));
    }
    if (!group.suffix.empty()) ++suffixed;
  }
  std::ranges::sort(conflicts);
  if (!conflicts.empty()) {
    throw refusal(
        400, "Conflicting required and forbidden traits found in the following traits keys: {}",
        join(conflicts, ", "));
  }
  if (suffixed > 1 && !has_policy) {
    throw refusal(400,
                  "The \"group_policy\" parameter is required when specifying more than one "
                  "\"resources{{N}}\" parameter.");
  }
}

}  // namespace

Query decode_query(const Call& call) {
  const Parameters parameters = checked_parameters(call);
  Query query{.nested = call.since(29)};
  decode_whole_request(parameters, query);
  for (const http::Parameter& parameter : parameters.list()) {
    const std::optional<std::string_view> suffix = suffix_of(call, parameter.name);
    if (!suffix || std::ranges::count(query.groups, *suffix, &Group::suffix) > 0) continue;
    if (query.groups.size() == kMostGroups) {
      throw refusal(400, "A query may have at most {} request groups.", kMostGroups);
    }
    query.groups.push_back(decode_group(parameters, std::string(*suffix)));
  }
  if (call.since(36)) {
    check_subtrees(query);
  } else {
    check_no_orphans(query);
  }
  check_consistent(query, parameters.last("group_policy").has_value());
  return query;
}

}  // namespace berth::placement
