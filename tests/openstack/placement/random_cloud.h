#pragma once

#include <array>
#include <string>
#include <vector>

#include "openstack/placement/cloud/names.h"
#include "openstack/placement/cloud/records.h"
#include "random.h"

namespace berth::placement {

inline Uuid id(const std::string& name) { return Uuid::derived_from(name); }

inline const std::array kClasses{Symbol("VCPU"), Symbol("DISK_GB"), Symbol("VGPU")};
inline const std::array kTraits{Symbol("HW_NUMA_ROOT"), Symbol("STORAGE_DISK_SSD"),
                                Symbol("COMPUTE_NODE")};
inline const std::array kAggregates{id("a"), id("b"), id("c")};

// A few small trees, some providers that share, and some use. The names are those of a fixed set,
// and their order differs with each call, so that two results differ in every way that they can.
inline Change random_cloud(Random& random, std::size_t most_providers) {
  Change change;
  std::vector<Uuid> present;
  const std::size_t offset = random.below(most_providers);
  for (std::size_t i = random.below(most_providers / 2); i < most_providers; ++i) {
    Provider provider{id(std::to_string((i + offset) % most_providers)), "rp" + std::to_string(i)};
    if (!present.empty() && random.chance(55)) provider.parent = random.one_of(present);
    if (random.chance(15)) provider.traits.insert(sharing_trait());
    for (std::size_t which = 0; which < kClasses.size(); ++which) {
      if (random.chance(40)) provider.traits.insert(kTraits[which]);
      if (random.chance(30)) provider.aggregates.insert(kAggregates[which]);
      if (random.chance(40)) continue;
      provider.inventories[kClasses[which]] = {.total = random.between(2, 8),
                                               .reserved = random.between(0, 1),
                                               .min_unit = random.pick({1, 1, 1, 2}),
                                               .max_unit = random.between(2, 8),
                                               .step_size = random.pick({1, 1, 1, 2}),
                                               .allocation_ratio = random.pick({0.7, 1.0, 1.5})};
      const Uuid holder = id("consumer " + std::to_string(random.below(12)));
      if (random.chance(70)) continue;
      Consumer& consumer =
          *change.consumers.try_emplace(holder, Consumer{holder, Symbol("project")}).first->second;
      consumer.allocations[provider.uuid][kClasses[which]] = random.between(1, 3);
    }
    present.push_back(provider.uuid);
    change.providers[present.back()] = provider;
  }
  return change;
}

}  // namespace berth::placement
