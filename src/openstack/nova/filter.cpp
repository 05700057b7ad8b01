#include "openstack/nova/filter.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace berth::nova {
namespace {

constexpr auto kFilters = std::to_array<Filter>({
    {"ComputeFilter", compute},
    {"AvailabilityZoneFilter", availability_zone},
    {"ComputeCapabilitiesFilter", compute_capabilities},
    {"ImagePropertiesFilter", image_properties},
    {"ServerGroupAntiAffinityFilter", server_group_anti_affinity, true},
    {"ServerGroupAffinityFilter", server_group_affinity, true},
    {"SameHostFilter", same_host},
    {"DifferentHostFilter", different_host},
    {"AggregateInstanceExtraSpecsFilter", aggregate_instance_extra_specs},
    {"AggregateMultiTenancyIsolation", aggregate_multi_tenancy_isolation},
    {"NumInstancesFilter", num_instances, true},
    {"AggregateNumInstancesFilter", aggregate_num_instances, true},
    {"IoOpsFilter", io_ops, true},
    {"AggregateIoOpsFilter", aggregate_io_ops, true},
    {"JsonFilter", json, true},
});

}  // namespace

std::span<const Filter> all_filters() { return kFilters; }

const Filter& filter_named(std::string_view name) {
  std::set<std::string> known;
  for (const Filter& filter : kFilters) {
    if (filter.name == name) return filter;
    known.emplace(filter.name);
  }
  throw InputError(fmt::format("berth has no filter '{}'. It has {}", name, listed(known)));
}

Verdict below_limit(std::string_view what, std::int64_t count, std::int64_t limit) {
  return {count < limit, fmt::format("{} {}, must be below {}", what, count, limit)};
}

std::string listed(const std::set<std::string>& names) {
  return names.empty() ? "none" : join(std::vector(names.begin(), names.end()), ", ");
}

std::set<std::string> present_on(const Host& host, const std::vector<std::string>& instances) {
  std::set<std::string> present;
  for (const std::string& instance : instances) {
    if (host.holds(instance)) present.insert(instance);
  }
  return present;
}

}  // namespace berth::nova
