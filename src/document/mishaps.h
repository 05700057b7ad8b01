#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth {

// From the start of a file that cannot be read: what went wrong when it was copied or saved, if
// that shows, and what to do.
std::optional<std::string> saving_mishap(std::string_view head);

}  // namespace berth
