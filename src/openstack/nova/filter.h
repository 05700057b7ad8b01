#pragma once

#include <span>
#include <string>

#include "openstack/nova/config.h"
#include "openstack/nova/host.h"
#include "openstack/nova/remarks.h"
#include "openstack/nova/request.h"

namespace berth::nova {

struct Verdict {
  bool passes = true;
  // The values that were compared. Empty if the request gives the filter nothing to check.
  std::string comparison;
};

// Whether the host passes. Throws InputError where Nova would raise an exception.
using Check = bool(const Host& host, const Request& request, const Config& config, Remarks why);

struct Filter {
  std::string_view name;
  Check* check;
  // Of several servers in one request, Nova runs most filters for the first only.
  bool for_each_server = false;
  // A rebuild runs only those that look at the image.
  bool on_rebuild = false;

  bool passes(const Host& host, const Request& request, const Config& config) const {
    return check(host, request, config, {});
  }
  // The same, with the reason, and many times slower.
  Verdict judge(const Host& host, const Request& request, const Config& config) const;
};

std::span<const Filter> all_filters();
// Throws InputError.
const Filter& filter_named(std::string_view name);
const Filter& zone_filter();
bool is_enabled(Check* check, const Config& config);

// Each is in the file of its name, under filters/.
Check aggregate_image_properties_isolation, aggregate_instance_extra_specs, aggregate_io_ops,
    aggregate_multi_tenancy_isolation, aggregate_num_instances, aggregate_type_affinity, all_hosts,
    availability_zone, compute, compute_capabilities, different_host, image_properties, io_ops,
    isolated_hosts, json, metrics, num_instances, numa_topology, pci_passthrough, same_host,
    server_group_affinity, server_group_anti_affinity, simple_cidr_affinity;

// What several of them check.
bool below_limit(std::string_view what, std::int64_t count, std::int64_t limit, Remarks why);
// Those of the instances that are on the host.
std::set<std::string> present_on(const Host& host, const std::vector<std::string>& instances);

}  // namespace berth::nova
