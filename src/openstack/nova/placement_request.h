#pragma once

#include <optional>
#include <string>
#include <vector>

#include "openstack/nova/scenario.h"
#include "openstack/placement/cloud/query.h"

namespace berth::nova {

// What Nova would ask of Placement for one server. Throws InputError for an extra spec that Nova
// would drop with no more than a line in its log.
placement::Query placement_request(const Request& request);

// For a pinned server Nova asks again, for VCPU in place of PCPU, to find hosts that still have the
// old `vcpu_pin_set`. NUMATopologyFilter takes out the rest.
std::optional<placement::Query> fallback_request(const Request& request, const Config& config);

// Whether the flavor has several numbered groups, and does not say if they may share a provider.
bool lacks_group_policy(const Request& request);

// The extra specs, image properties and options that would change Nova's choice, but not berth's.
std::vector<std::string> unevaluated(const Scenario& scenario);

const Symbol& disabled_trait();
// Ironic's `baremetal.gold` is Placement's CUSTOM_BAREMETAL_GOLD.
Symbol custom_class(std::string_view name);

}  // namespace berth::nova
