#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cel/value.h"

namespace berth::cel {

// A version by semver.org 2.0.0, without the build metadata, which no function can see.
struct SemanticVersion {
  // Major, minor and patch.
  std::array<std::uint64_t, 3> numbers{};
  std::vector<std::string> prerelease;
};

std::strong_ordering precedence(const SemanticVersion& a, const SemanticVersion& b);

// A version or an error.
Value parse_version(std::string_view text);

// Also takes a leading `v`, leading zeros, and a version without its minor or patch number.
Value parse_loose_version(std::string_view text);

}  // namespace berth::cel
