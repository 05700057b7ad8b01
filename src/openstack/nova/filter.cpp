#include "openstack/nova/filter.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace berth::nova {
namespace {

constexpr Filter once(std::string_view name, Check* check) { return {name, check}; }
constexpr Filter each_time(std::string_view name, Check* check) { return {name, check, true}; }
constexpr Filter of_image(std::string_view name, Check* check) {
  return {name, check, false, true};
}

constexpr auto kFilters = std::to_array<Filter>({
    once("ComputeFilter", compute),
    once("AvailabilityZoneFilter", availability_zone),
    once("ComputeCapabilitiesFilter", compute_capabilities),
    of_image("ImagePropertiesFilter", image_properties),
    each_time("ServerGroupAntiAffinityFilter", server_group_anti_affinity),
    each_time("ServerGroupAffinityFilter", server_group_affinity),
    once("SameHostFilter", same_host),
    once("DifferentHostFilter", different_host),
    once("AggregateInstanceExtraSpecsFilter", aggregate_instance_extra_specs),
    once("AggregateMultiTenancyIsolation", aggregate_multi_tenancy_isolation),
    each_time("NumInstancesFilter", num_instances),
    each_time("AggregateNumInstancesFilter", aggregate_num_instances),
    each_time("IoOpsFilter", io_ops),
    each_time("AggregateIoOpsFilter", aggregate_io_ops),
    each_time("JsonFilter", json),
    each_time("NUMATopologyFilter", numa_topology),
    each_time("PciPassthroughFilter", pci_passthrough),
    of_image("AggregateImagePropertiesIsolation", aggregate_image_properties_isolation),
    once("AggregateTypeAffinityFilter", aggregate_type_affinity),
    of_image("IsolatedHostsFilter", isolated_hosts),
    each_time("MetricsFilter", metrics),
    once("SimpleCIDRAffinityFilter", simple_cidr_affinity),
    once("AllHostsFilter", all_hosts),
});

}  // namespace

Verdict Filter::judge(const Host& host, const Request& request, const Config& config) const {
  Verdict verdict;
  verdict.passes = check(host, request, config, Remarks(verdict.comparison));
  return verdict;
}

std::span<const Filter> all_filters() { return kFilters; }

const Filter& filter_named(std::string_view name) {
  std::set<std::string> known;
  for (const Filter& filter : kFilters) {
    if (filter.name == name) return filter;
    known.emplace(filter.name);
  }
  throw InputError(fmt::format("berth has no filter '{}'. It has {}", name, listed(known)));
}

const Filter& zone_filter() {
  return *std::ranges::find(kFilters, &availability_zone, &Filter::check);
}

bool is_enabled(Check* check, const Config& config) {
  return std::ranges::count(config.filters, check, &Filter::check) > 0;
}

bool below_limit(std::string_view what, std::int64_t count, std::int64_t limit, Remarks why) {
  why.add("{} {}, must be below {}", what, count, limit);
  return count < limit;
}

std::set<std::string> present_on(const Host& host, const std::vector<std::string>& instances) {
  std::set<std::string> present;
  for (const std::string& instance : instances) {
    if (host.holds(instance)) present.insert(instance);
  }
  return present;
}

}  // namespace berth::nova
