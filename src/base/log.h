#pragma once

#include <cstdint>
#include <string_view>

namespace berth {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

// Lines below this level are dropped. It starts as kInfo.
void set_log_level(LogLevel least);

// One dated line on standard error, from any thread. Control characters are escaped, so that a
// user's text cannot forge a line.
void log(LogLevel level, std::string_view message);

}  // namespace berth
