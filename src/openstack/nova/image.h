#pragma once

#include "openstack/nova/properties.h"

namespace berth::nova {

// Of all that Glance keeps, the properties that Nova knows, and its `trait:` keys. Older names and
// values become today's, and a truth becomes `True` or `False`.
Properties known_image_properties(const Properties& written);

// Whether Nova has such a property, and the value is neither empty, false nor zero.
bool is_set_image_property(std::string_view name, std::string_view value);

}  // namespace berth::nova
