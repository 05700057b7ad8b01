#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace berth::nova {

struct Filter;
struct Weigher;

// Nova's options, by their own names.
struct Config {
  std::vector<const Filter*> filters;
  std::vector<const Weigher*> weighers;
  std::map<const Weigher*, double> multipliers;  // Where they are not the default.

  std::string default_availability_zone = "nova";
  std::string default_schedule_zone;
  std::string image_properties_default_architecture;
  std::int64_t service_down_time = 60;
  std::int64_t max_instances_per_host = 50;
  std::int64_t max_io_ops_per_host = 8;
  std::int64_t max_attempts = 3;
  // 0 for none. Nova's default of 1,000 hides hosts, so here it applies only if it is set.
  std::int64_t max_placement_results = 0;
  // For hosts that state none.
  double cpu_allocation_ratio = 1;
  double ram_allocation_ratio = 1;
  double disk_allocation_ratio = 1;

  // Options that are set, and would change Nova's choice, but not berth's.
  std::vector<std::string> unevaluated;
};

}  // namespace berth::nova
