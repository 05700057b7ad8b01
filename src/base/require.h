#pragma once

#include <cstdio>
#include <cstdlib>

namespace berth {

// For a rule that berth's own code must keep, and whose breach would give wrong answers. Unlike an
// assert, it is checked in every build.
inline void require(bool holds, const char* rule) {
  if (holds) [[likely]] {
    return;
  }
  std::fprintf(stderr, "berth has a bug: %s\n", rule);
  std::abort();
}

}  // namespace berth
