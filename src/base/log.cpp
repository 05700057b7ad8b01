#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <memory>

#include "base/text.h"

namespace berth {
namespace {

struct Log {
  Log() { restyle({}); }

  void restyle(LogStyle chosen) {
    style = chosen;
    for (spdlog::logger* each : {&errors, &output}) {
      each->set_level(spdlog::level::debug);
      each->set_pattern(style.format != nullptr ? "%v" : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                        spdlog::pattern_time_type::utc);
    }
  }

  spdlog::logger errors{"berth", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  spdlog::logger output{"berth", std::make_shared<spdlog::sinks::stdout_sink_mt>()};
  std::atomic<LogLevel> least = LogLevel::kInfo;
  LogStyle style;
};

Log& the_log() {
  static Log instance;
  return instance;
}

spdlog::level::level_enum translate(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels[static_cast<std::size_t>(level)];
}

}  // namespace

void set_log_level(LogLevel least) { the_log().least = least; }
void set_log_style(LogStyle style) { the_log().restyle(style); }
const LogStyle& log_style() { return the_log().style; }

void log(LogLevel level, std::string_view message, std::source_location caller) {
  auto& [errors, output, least, style] = the_log();
  if (level < least) return;
  const std::string line =
      style.format != nullptr ? style.format(level, message, caller) : printable(message);
  spdlog::logger& stream = style.is_split && level != LogLevel::kError ? output : errors;
  stream.log(translate(level), spdlog::string_view_t(line));
}

}  // namespace berth
