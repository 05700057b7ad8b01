#pragma once

#include <span>

#include "openstack/nova/config.h"
#include "openstack/nova/host.h"
#include "openstack/nova/request.h"

namespace berth::nova {

using Measure = double(const Host& host, const Request& request, const Config& config);

struct Weigher {
  // How measures become weights of 0 to 1.
  enum class Scale : std::uint8_t { kFromZero, kFromLeast };

  std::string_view name;
  Measure* measure;
  Scale scale;
  std::string_view option;  // That of its multiplier, in nova.conf and in aggregate metadata.
  double default_multiplier = 1;
  bool subtracts = false;
  std::int64_t since = kOldestRelease;

  double multiplier(const Host& host, const Config& config) const;
};

std::span<const Weigher> all_weighers();
// Throws InputError.
const Weigher& weigher_named(std::string_view name);

// Whether ImagePropertiesWeigher is in use, and so needs each host's `image_properties`.
bool weighs_images(const Config& config);

// Each is in a file of its own, under weighers/.
Measure weigh_build_failure, weigh_cpu, weigh_cross_cell, weigh_disk, weigh_hypervisor_version,
    weigh_image_properties, weigh_io_ops, weigh_metrics, weigh_num_instances, weigh_pci, weigh_ram,
    weigh_soft_affinity, weigh_soft_anti_affinity;

}  // namespace berth::nova
