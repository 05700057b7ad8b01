#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "cel/program.h"
#include "cel/syntax.h"

namespace berth::cel {

// See Program::reads. The paths are sorted, and none lies below another.
std::vector<Path> paths_read(const Node& root, std::span<const std::string_view> variables);

}  // namespace berth::cel
