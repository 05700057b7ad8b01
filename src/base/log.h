#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

namespace berth {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

// Lines below this level are dropped. It starts as kInfo.
void set_log_level(LogLevel least);

struct LogStyle {
  // Makes the whole line. If null, that is the time, the level and the message.
  std::string (*format)(LogLevel, std::string_view message, std::source_location) = nullptr;
  // Whether all but errors go to standard output.
  bool is_split = false;
};
// Call it before any thread starts.
void set_log_style(LogStyle style);
const LogStyle& log_style();

// One dated line on standard error, from any thread. Control characters are escaped, so that a
// user's text cannot forge a line.
void log(LogLevel level, std::string_view message,
         std::source_location caller = std::source_location::current());

}  // namespace berth
