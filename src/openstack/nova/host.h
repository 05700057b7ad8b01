#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "openstack/nova/datum.h"
#include "openstack/nova/hardware/topology.h"

namespace berth::nova {

inline constexpr std::int64_t kMbPerGb = 1024;

// A nova-compute. Bare-metal nodes share one.
struct Service {
  bool disabled = false;
  bool forced_down = false;
  std::int64_t seconds_since_heartbeat = 0;
  // As the API reports it, with no heartbeat to go by.
  bool reported_down = false;
};

// One node, under the names of Nova's host state.
struct Host {
  std::string host;
  std::string hypervisor_hostname;
  Service service;
  std::string uuid;
  std::string cell_uuid;  // Of Nova's cell, which has a database and a queue of its own.
  std::string host_ip;

  std::string hypervisor_type;
  std::int64_t hypervisor_version = 0;
  // Each is an architecture, a hypervisor type and a mode.
  std::vector<std::vector<std::string>> supported_instances;

  std::int64_t total_usable_ram_mb = 0;
  std::int64_t free_ram_mb = 0;
  std::int64_t total_usable_disk_gb = 0;
  std::int64_t free_disk_mb = 0;
  std::int64_t vcpus_total = 0;
  std::int64_t vcpus_used = 0;
  double cpu_allocation_ratio = 1;
  double ram_allocation_ratio = 1;
  double disk_allocation_ratio = 1;

  std::int64_t num_instances = 0;
  std::int64_t num_io_ops = 0;
  std::int64_t failed_builds = 0;
  std::vector<std::string> instances;

  // For each property and value, how many of the servers have an image with it.
  std::map<std::pair<std::string, std::string>, std::int64_t> image_properties;

  std::vector<NumaCell> numa_cells;
  std::vector<PciPool> pci_pools;  // In the order in which they are drawn on.
  std::map<std::string, std::int64_t, std::less<>> metrics;

  Datum stats;
  Datum cpu_info;
  // From all of its aggregates, as written.
  std::map<std::string, std::vector<std::string>, std::less<>> metadata;

  // What `$name` means in a query: None if it is not set, and nullopt if there is no such name.
  std::optional<Datum> attribute(std::string_view name) const;
  // The values of a metadata key, split at commas.
  std::set<std::string> tags(std::string_view key) const;
  template <typename Test>
  bool any_tag(std::string_view key, Test test) const;
  bool has_tag(std::string_view key, std::string_view tag) const;
  // The smallest value of a metadata key. One that is not a number voids them all.
  std::optional<std::int64_t> least_integer(std::string_view key) const;
  std::optional<double> least_real(std::string_view key) const;

  bool holds(std::string_view instance) const;
};

template <typename Test>
bool Host::any_tag(std::string_view key, Test test) const {
  const auto found = metadata.find(key);
  if (found == metadata.end()) return false;
  for (const std::string_view written : found->second) {
    for (std::size_t start = 0; start <= written.size();) {
      const std::size_t end = std::min(written.find(',', start), written.size());
      if (test(trim(written.substr(start, end - start)))) return true;
      start = end + 1;
    }
  }
  return false;
}

template <typename Number>
struct NumberField {
  std::string_view name;
  Number Host::* member;
};

inline constexpr NumberField<std::int64_t> kHostCounts[] = {
    {"hypervisor_version", &Host::hypervisor_version},
    {"total_usable_ram_mb", &Host::total_usable_ram_mb},
    {"free_ram_mb", &Host::free_ram_mb},
    {"total_usable_disk_gb", &Host::total_usable_disk_gb},
    {"free_disk_mb", &Host::free_disk_mb},
    {"vcpus_total", &Host::vcpus_total},
    {"vcpus_used", &Host::vcpus_used},
    {"num_instances", &Host::num_instances},
    {"num_io_ops", &Host::num_io_ops},
    {"failed_builds", &Host::failed_builds},
};
inline constexpr NumberField<double> kHostRatios[] = {
    {"cpu_allocation_ratio", &Host::cpu_allocation_ratio},
    {"ram_allocation_ratio", &Host::ram_allocation_ratio},
    {"disk_allocation_ratio", &Host::disk_allocation_ratio},
};

}  // namespace berth::nova
