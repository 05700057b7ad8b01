#pragma once

#include <cstddef>

#include "cel/syntax.h"

namespace berth::cel {

// Notes the types that the text makes certain, and throws CompileError where they cannot go
// together. Variables may be of any type, so it passes some of what the API server refuses. It also
// builds constant lists and compiles constant patterns.
void check(Node& root, std::size_t variables);

}  // namespace berth::cel
