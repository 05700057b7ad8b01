#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "openstack/nova/config.h"
#include "openstack/nova/request.h"

// Before it asks Placement, Nova adds traits and aggregates to the request. These throw InputError
// for a flavor and an image that Nova would refuse.
namespace berth::nova {

struct Aggregate {
  openstack::Uuid uuid;
  std::string name;
  std::vector<std::string> hosts;
  Properties metadata;
};

// What the flavor and the image need of the hypervisor, such as a kind of disk or of TPM.
void require_traits(Request& request, const Config& config);

// The project's own aggregates, and not those that are kept for traits which the request lacks.
// Returns the reason if the project may use no host at all.
std::optional<std::string> confine_to_aggregates(Request& request, const Config& config,
                                                 std::span<const Aggregate> aggregates);

// Both of those, and the aggregates of the zone.
std::optional<std::string> apply_prefilters(Request& request, const Config& config,
                                            std::span<const Aggregate> aggregates);

}  // namespace berth::nova
