#pragma once

#include <chrono>
#include <cstdio>
#include <string_view>

namespace berth::cli {

// These go to standard error, with control characters escaped.
void report_error(std::string_view message);
void report_warning(std::string_view message);
void report_note(std::string_view message);

bool is_terminal(std::FILE* file);
// Whether standard output is a terminal whose user has not asked to be spared colour.
bool wants_colour();

// A line on standard error that is rewritten as work goes on, if that is a terminal and the work
// takes long enough to notice. It is gone when this is.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string_view text);

 private:
  std::chrono::steady_clock::time_point due_;
  bool shown_ = false;
};

}  // namespace berth::cli
