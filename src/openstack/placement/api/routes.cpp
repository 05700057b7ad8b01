#include "openstack/placement/api/routes.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::placement {
namespace {

using enum Media;

// clang-format off
const auto kRoutes = std::to_array<Route>({
  {"GET",    "/resource_providers",    "resource_providers:list",   kGivesJson, list_providers},
  {"POST",   "/resource_providers",    "resource_providers:create", kTakesJson, create_provider},
  {"GET",    "/resource_providers/{}", "resource_providers:show",   kGivesJson, show_provider},
  {"PUT",    "/resource_providers/{}", "resource_providers:update", kTakesJson, update_provider},
  {"DELETE", "/resource_providers/{}", "resource_providers:delete", kAny,       delete_provider},

  {"GET",    "/resource_providers/{}/inventories",    "resource_providers:inventories:list",
             kGivesJson, list_inventories},
  {"POST",   "/resource_providers/{}/inventories",    "resource_providers:inventories:create",
             kTakesJson, create_inventory},
  {"PUT",    "/resource_providers/{}/inventories",    "resource_providers:inventories:update",
             kTakesJson, set_inventories},
  {"DELETE", "/resource_providers/{}/inventories",    "resource_providers:inventories:delete",
             kAny,       delete_inventories, 5},
  {"GET",    "/resource_providers/{}/inventories/{}", "resource_providers:inventories:show",
             kGivesJson, show_inventory},
  {"PUT",    "/resource_providers/{}/inventories/{}", "resource_providers:inventories:update",
             kTakesJson, update_inventory},
  {"DELETE", "/resource_providers/{}/inventories/{}", "resource_providers:inventories:delete",
             kAny,       delete_inventory},
  {"GET",    "/resource_providers/{}/usages",         "resource_providers:usages",
             kGivesJson, show_provider_usages},
  {"GET",    "/resource_providers/{}/allocations",    "resource_providers:allocations:list",
             kGivesJson, show_provider_allocations},
  {"GET",    "/resource_providers/{}/aggregates",     "resource_providers:aggregates:list",
             kGivesJson, show_aggregates, 1},
  {"PUT",    "/resource_providers/{}/aggregates",     "resource_providers:aggregates:update",
             kTakesJson, set_aggregates, 1},
  {"GET",    "/resource_providers/{}/traits",         "resource_providers:traits:list",
             kGivesJson, show_provider_traits, 6},
  {"PUT",    "/resource_providers/{}/traits",         "resource_providers:traits:update",
             kTakesJson, set_provider_traits, 6},
  {"DELETE", "/resource_providers/{}/traits",         "resource_providers:traits:delete",
             kAny,       delete_provider_traits, 6},

  {"GET",    "/resource_classes",    "resource_classes:list",   kGivesJson, list_resource_classes, 2},
  {"POST",   "/resource_classes",    "resource_classes:create", kTakesJson, create_resource_class, 2},
  {"GET",    "/resource_classes/{}", "resource_classes:show",   kGivesJson, show_resource_class, 2},
  {"PUT",    "/resource_classes/{}", "resource_classes:update", kAny,       ensure_resource_class, 7},
  {"PUT",    "/resource_classes/{}", "resource_classes:update", kTakesJson, rename_resource_class, 2},
  {"DELETE", "/resource_classes/{}", "resource_classes:delete", kAny,       delete_resource_class, 2},

  {"GET",    "/traits",    "traits:list",   kGivesJson, list_traits, 6},
  {"GET",    "/traits/{}", "traits:show",   kAny,       show_trait, 6},
  {"PUT",    "/traits/{}", "traits:update", kAny,       ensure_trait, 6},
  {"DELETE", "/traits/{}", "traits:delete", kAny,       delete_trait, 6},

  {"POST",   "/allocations",    "allocations:manage", kTakesJson, set_many_allocations, 13},
  {"GET",    "/allocations/{}", "allocations:list",   kGivesJson, show_allocations},
  {"PUT",    "/allocations/{}", "allocations:update", kTakesJson, set_allocations},
  {"DELETE", "/allocations/{}", "allocations:delete", kAny,       delete_allocations},
  {"GET",    "/usages",         kProjectUsagesRule,   kGivesJson, show_usages, 9},
  {"POST",   "/reshaper",       kReshapeRule,         kTakesJson, reshape, 30},

  {"GET", "/allocation_candidates", "allocation_candidates:list", kGivesJson,
          Search{list_candidates}, 10},
  {"GET", "/berth/explain",         "allocation_candidates:list", kGivesJson,
          Search{explain_candidates}},
});
// clang-format on

bool match(std::string_view pattern, std::string_view path, std::vector<std::string>& arguments) {
  arguments.clear();
  for (std::size_t gap = pattern.find("{}"); gap != pattern.npos; gap = pattern.find("{}")) {
    if (!path.starts_with(pattern.substr(0, gap))) return false;
    path.remove_prefix(gap);
    pattern.remove_prefix(gap + 2);
    const std::string_view argument = path.substr(0, path.find('/'));
    if (argument.empty()) return false;
    arguments.emplace_back(argument);
    path.remove_prefix(argument.size());
  }
  return path == pattern;
}

}  // namespace

Refusal wrong_method(const Call& call, std::string_view allowed) {
  Refusal wrong =
      refusal(405, "The method {} is not allowed for this resource.", call.request.method);
  if (!allowed.empty()) wrong.headers.add("Allow", allowed);
  return wrong;
}

const Route& find_route(Call& call, std::string_view path) {
  std::vector<std::string> methods;
  const Route* too_new = nullptr;
  for (const Route& route : kRoutes) {
    if (!match(route.path, path, call.arguments)) continue;
    if (route.method == call.request.method) {
      if (call.since(route.since)) return route;
      too_new = &route;
    }
    if (methods.empty() || methods.back() != route.method) methods.emplace_back(route.method);
  }
  if (methods.empty()) throw Refusal(404, "").without_vary();
  if (too_new == nullptr) throw wrong_method(call, join(methods, ", "));
  // Before its version, Placement gives 405 for this route, and 404 for every other.
  if (too_new->handler == decltype(Route::handler)(delete_inventories)) {
    throw wrong_method(call, "");
  }
  throw refusal(404, "This route came with microversion 1.{}.", too_new->since);
}

bool is_search(std::string_view path) {
  return std::ranges::any_of(kRoutes, [&](const Route& route) {
    return std::holds_alternative<Search>(route.handler) && route.path == path;
  });
}

void check_media(const Call& call, Media media) {
  constexpr std::string_view kJson = "application/json";
  if (media == kGivesJson && http::acceptance(accept_of(call.request), kJson) <= 0) {
    throw refusal(406, "Only {} is provided", kJson);
  }
  const std::string_view written = call.request.headers.find("Content-Type").value_or("");
  const std::string_view type = written.substr(0, written.find(';'));
  if (media == kTakesJson && type != kJson) {
    throw refusal(415, "The media type {} is not supported, use {}", type.empty() ? "None" : type,
                  kJson);
  }
}

}  // namespace berth::placement
