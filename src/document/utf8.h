#pragma once

#include <string_view>

namespace berth {

// JSON can quote no other text.
bool is_utf8(std::string_view text);

}  // namespace berth
