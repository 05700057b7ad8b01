#pragma once

#include <span>
#include <string_view>

namespace berth::console {

struct Asset {
  std::string_view name;
  std::string_view content;
};

// The files of page/, as embed.cmake compiled them in.
std::span<const Asset> assets();

}  // namespace berth::console
