#include "openstack/nova/weigher.h"

#include <fmt/core.h>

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

}  // namespace berth::nova
