#pragma once

#include <fmt/core.h>

#include <span>
#include <string>

#include "openstack/nova/config.h"
#include "openstack/nova/host.h"
#include "openstack/nova/request.h"

namespace berth::nova {

struct Verdict {
  bool passes = true;
  // The values that were compared. Empty if the request gives the filter nothing to check.
  std::string comparison;
};

using Judge = Verdict(const Host& host, const Request& request, const Config& config);

struct Filter {
  std::string_view name;
  Judge* judge;
  // Of several servers in one request, Nova runs most filters for the first only.
  bool for_each_server = false;
};

std::span<const Filter> all_filters();
// Throws InputError.
const Filter& filter_named(std::string_view name);

// Each is in the file of its name, under filters/.
Judge aggregate_instance_extra_specs, aggregate_io_ops, aggregate_multi_tenancy_isolation,
    aggregate_num_instances, availability_zone, compute, compute_capabilities, different_host,
    image_properties, io_ops, json, num_instances, same_host, server_group_affinity,
    server_group_anti_affinity;

// What several of them say.
Verdict below_limit(std::string_view what, std::int64_t count, std::int64_t limit);
// "a, b", or "none".
std::string listed(const std::set<std::string>& names);
// Those of the instances that are on the host.
std::set<std::string> present_on(const Host& host, const std::vector<std::string>& instances);

}  // namespace berth::nova
