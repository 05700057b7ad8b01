#pragma once

#include <absl/hash/hash.h>

#include <string_view>

namespace berth {

// Debian's Abseil does not know std::string_view, and leaves it to the much slower std::hash.
struct TextHash {
  std::size_t operator()(std::string_view text) const {
    return absl::HashOf(absl::string_view(text.data(), text.size()));
  }
};

}  // namespace berth
