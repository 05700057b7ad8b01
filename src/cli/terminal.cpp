#include "cli/terminal.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/text.h"

namespace berth::cli {
namespace {

constexpr auto kProgressInterval = std::chrono::milliseconds(200);
constexpr const char* kClearLine = "\r\x1b[K";

void report(const char* prefix, std::string_view message) {
  std::fprintf(stderr, "%s%s\n", prefix, printable(message).c_str());
}

bool is_capable_terminal(int descriptor) {
  const char* const kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

void report_error(std::string_view message) { report("berth: ", message); }
void report_warning(std::string_view message) { report("warning: ", message); }
void report_note(std::string_view message) { report("", message); }

bool is_terminal(std::FILE* file) { return isatty(fileno(file)) != 0; }

bool wants_colour() {
  const char* const refusal = std::getenv("NO_COLOR");
  return is_capable_terminal(STDOUT_FILENO) && (refusal == nullptr || *refusal == '\0');
}

ProgressLine::ProgressLine()
    : due_(is_capable_terminal(STDERR_FILENO) ? std::chrono::steady_clock::now() + kProgressInterval
                                              : std::chrono::steady_clock::time_point::max()) {}

ProgressLine::~ProgressLine() {
  if (shown_) std::fputs(kClearLine, stderr);
}

void ProgressLine::show(std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (now < due_) return;
  due_ = now + kProgressInterval;
  shown_ = true;
  std::fprintf(stderr, "%s%s", kClearLine, printable(text.substr(0, 78)).c_str());
}

}  // namespace berth::cli
