#include "kube/input/allowed_keys.h"

#include <algorithm>

#include "base/spelling.h"

namespace berth::kube {

void allow_only_keys(Value mapping, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : mapping.members()) {
    if (key.starts_with('$') || std::ranges::count(keys, key) != 0) continue;
    const auto meant = nearest_word(key, {keys.begin(), keys.size()});
    value.fail("unknown field" + did_you_mean(meant));
  }
}

}  // namespace berth::kube
