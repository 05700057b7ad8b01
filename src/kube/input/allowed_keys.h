#pragma once

#include <initializer_list>
#include <string_view>

#include "document/value.h"

namespace berth::kube {

// For berth's own file formats. Throws FieldError for any other key, except for an operator of an
// Expression, which starts with `$`.
void allow_only_keys(Value mapping, std::initializer_list<std::string_view> keys);

}  // namespace berth::kube
