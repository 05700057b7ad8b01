#pragma once

#include <span>
#include <string_view>

#include "cel/syntax.h"

namespace berth::cel {

// Also resolves the names of variables and functions. Throws CompileError.
Node parse(std::string_view source, std::span<const std::string_view> variables);

}  // namespace berth::cel
