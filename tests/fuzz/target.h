#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/error.h"

// Each target defines this. To throw InputError is to refuse the input, which is no failure.
void try_input(std::string_view text);

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "it is not so that %s\n", property);
  std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  try_input({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const berth::InputError&) {
  return 0;
}
