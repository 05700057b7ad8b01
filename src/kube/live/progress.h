#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::kube {

// How far something is that must be ready before a pod is bound.
struct Progress {
  static Progress done() { return {.is_done = true}; }
  static Progress failed(std::string_view plugin, const std::string& why) {
    if (plugin.empty()) return {.failure = why};
    return {.failure = "running PreBind plugin \"" + std::string(plugin) + "\": " + why};
  }

  bool is_done = false;
  // Why it never will be.
  std::optional<std::string> failure;
};

}  // namespace berth::kube
