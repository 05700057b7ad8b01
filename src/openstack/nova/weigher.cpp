#include "openstack/nova/weigher.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace berth::nova {
namespace {

using enum Weigher::Scale;

constexpr auto kWeighers = std::to_array<Weigher>({
    {"RAMWeigher", weigh_ram, kFromZero, "ram_weight_multiplier"},
    {"CPUWeigher", weigh_cpu, kFromZero, "cpu_weight_multiplier"},
    {"DiskWeigher", weigh_disk, kFromZero, "disk_weight_multiplier"},
    {"IoOpsWeigher", weigh_io_ops, kFromZero, "io_ops_weight_multiplier", -1},
    {"ServerGroupSoftAffinityWeigher", weigh_soft_affinity, kFromLeast,
     "soft_affinity_weight_multiplier"},
    {"ServerGroupSoftAntiAffinityWeigher", weigh_soft_anti_affinity, kFromLeast,
     "soft_anti_affinity_weight_multiplier"},
    {"BuildFailureWeigher", weigh_build_failure, kFromLeast, "build_failure_weight_multiplier", 1e6,
     true},
    {"PCIWeigher", weigh_pci, kFromLeast, "pci_weight_multiplier"},
    {"MetricsWeigher", weigh_metrics, kFromLeast, "metrics_weight_multiplier"},
    {"CrossCellWeigher", weigh_cross_cell, kFromLeast, "cross_cell_move_weight_multiplier", 1e6},
    {"HypervisorVersionWeigher", weigh_hypervisor_version, kFromLeast,
     "hypervisor_version_weight_multiplier", 1, false, 28},
    {"NumInstancesWeigher", weigh_num_instances, kFromLeast, "num_instances_weight_multiplier", 0,
     false, 28},
    {"ImagePropertiesWeigher", weigh_image_properties, kFromLeast, "image_props_weight_multiplier",
     0, false, 31},
});

}  // namespace

double Weigher::multiplier(const Host& host, const Config& config) const {
  const auto configured = config.multipliers.find(this);
  const double size = host.least_real(option).value_or(
      configured == config.multipliers.end() ? default_multiplier : configured->second);
  return subtracts ? -size : size;
}

std::span<const Weigher> all_weighers() { return kWeighers; }

const Weigher& weigher_named(std::string_view name) {
  std::vector<std::string> known;
  for (const Weigher& weigher : kWeighers) {
    if (weigher.name == name) return weigher;
    known.emplace_back(weigher.name);
  }
  throw InputError(fmt::format("berth has no weigher '{}'. It has {}", name, join(known, ", ")));
}

// In Nova, an aggregate's multiplier cannot turn it on.
bool weighs_images(const Config& config) {
  return std::ranges::any_of(config.multipliers, [](const auto& given) {
    return given.first->measure == weigh_image_properties && given.second != 0;
  });
}

}  // namespace berth::nova
