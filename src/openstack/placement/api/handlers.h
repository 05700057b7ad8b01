#pragma once

#include <optional>

#include "openstack/placement/api/call.h"
#include "openstack/placement/api/draft.h"
#include "openstack/placement/cloud/query.h"

// What each route does, once routes.cpp has checked the version, the media types and the policy.
namespace berth::placement {

using Read = http::Response(Call& call, const Cloud& cloud);
using Write = http::Response(Call& call, Draft& draft);

// provider_routes.cpp
Read list_providers, show_provider, show_provider_traits, show_aggregates;
Write create_provider, update_provider, delete_provider;
Write set_provider_traits, delete_provider_traits, set_aggregates;

// inventory_routes.cpp
Read list_inventories, show_inventory;
Write create_inventory, update_inventory, delete_inventory, set_inventories, delete_inventories;
Write reshape;

// name_routes.cpp
Read list_resource_classes, show_resource_class, list_traits, show_trait;
Write create_resource_class, rename_resource_class, ensure_resource_class, delete_resource_class;
Write ensure_trait, delete_trait;

// allocation_routes.cpp
Read show_allocations, show_provider_allocations, show_provider_usages, show_usages;
Write set_allocations, set_many_allocations, delete_allocations;

// candidate_routes.cpp
Read list_candidates, explain_candidates;

// The provider that the path names. Both throw a Refusal of 404, and only that of the second has a
// Vary header: see Refusal::without_vary().
HostId provider_in_path(const Call& call, const Cloud& cloud);
HostId provider_in_path_varying(const Call& call, const Cloud& cloud);

// Placement's complaint about the first name that the cloud does not know.
std::optional<std::string> unknown_class_fault(const Cloud& cloud, const Resources& resources);
std::optional<std::string> unknown_trait_fault(const Cloud& cloud, const Condition<Symbol>& traits);

}  // namespace berth::placement
