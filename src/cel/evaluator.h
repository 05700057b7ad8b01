#pragma once

#include <span>

#include "cel/syntax.h"

namespace berth::cel {

// Takes a tree that has been checked.
Value evaluate_tree(const Node& root, std::span<const Value> variables);

}  // namespace berth::cel
