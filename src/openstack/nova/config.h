#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "openstack/nova/hardware/topology.h"

namespace berth::nova {

struct Filter;
struct Weigher;

inline constexpr std::int64_t kOldestRelease = 26;
inline constexpr std::int64_t kNewestRelease = 34;

inline constexpr std::string_view kRoutedNetworksOption =
    "query_placement_for_routed_network_aggregates";

// The terms of a weighted sum, each a name and its factor.
using WeightSetting = std::vector<std::pair<std::string, double>>;

// Nova's options, by their own names.
struct Config {
  // Whose rules and defaults to follow.
  std::int64_t release = kOldestRelease;
  bool states_release = false;  // Whether `nova_release` is set.

  std::vector<const Filter*> filters;
  std::vector<const Weigher*> weighers;
  // Whether `weighers` stands for `all_weighers`, and so follows the release.
  bool has_all_weighers = true;
  std::map<const Weigher*, double> multipliers;  // Where they are not the default.
  std::int64_t host_subset_size = 1;
  bool shuffle_best_same_weighed_hosts = false;

  std::string default_availability_zone = "nova";
  std::string default_schedule_zone;
  std::string image_properties_default_architecture;
  std::int64_t service_down_time = 60;
  std::int64_t max_instances_per_host = 50;
  std::int64_t max_io_ops_per_host = 8;
  std::int64_t max_attempts = 3;
  // 0 for none. Nova's default of 1,000 hides hosts, so here it applies only if it is set.
  std::int64_t max_placement_results = 0;

  // For hosts that state none. If one is 0, the initial one counts.
  double cpu_allocation_ratio = 0;
  double ram_allocation_ratio = 0;
  double disk_allocation_ratio = 0;
  double initial_cpu_allocation_ratio = 4;
  double initial_ram_allocation_ratio = 1;
  double initial_disk_allocation_ratio = 1;

  std::set<std::string> isolated_hosts;
  std::set<std::string> isolated_images;
  bool restrict_isolated_hosts_to_isolated_images = true;
  std::string aggregate_image_properties_isolation_namespace;
  std::string aggregate_image_properties_isolation_separator = ".";

  WeightSetting metrics_weight_setting;
  bool metrics_required = true;
  double metrics_weight_of_unavailable = -10'000;
  WeightSetting image_props_weight_setting;

  bool packing_host_numa_cells_allocation_strategy = false;
  std::vector<PciRequest> pci_aliases;
  bool pci_in_placement = false;
  bool disable_fallback_pcpu_query = false;

  bool query_placement_for_availability_zone = true;
  bool query_placement_for_image_type_support = false;
  bool limit_tenants_to_placement_aggregate = false;
  bool placement_aggregate_required_for_tenants = false;
  bool enable_isolated_aggregate_filtering = false;
  bool image_metadata_prefilter = false;

  // Options that are set, and would change Nova's choice, but not berth's.
  std::vector<std::string> unevaluated;
};

}  // namespace berth::nova
