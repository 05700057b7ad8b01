#pragma once

#include <string_view>
#include <vector>

#include "openstack/placement/cloud/records.h"

namespace berth::placement {

// The names that every Placement knows without being told: those of os-traits 3.9.0 and
// os-resource-classes 1.1.0.
std::vector<Symbol> standard_names(Vocabulary vocabulary);

// Capitals, digits and underscores, and at least one.
bool is_well_formed(std::string_view name);
// Whether users may create and delete it.
bool is_custom(std::string_view name);
// Whether a later os-traits could have it: it is not among the standard traits, but begins as some
// of them do, with COMPUTE_ or HW_ for instance.
bool may_be_newer_trait(std::string_view name);

// The trait of a provider that serves other trees than its own.
const Symbol& sharing_trait();

}  // namespace berth::placement
