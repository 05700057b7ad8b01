#include "kube/input/dump_text.h"

#include <algorithm>
#include <cstring>

namespace berth::kube {
namespace {

constexpr std::string_view kStart = "\n==== START logs for ";
// A log need not end its last line.
constexpr std::string_view kEnd = "==== END logs for ";
constexpr std::size_t kChunk = 1 << 16;

std::size_t find(std::string_view text, std::string_view marker) {
  const void* const found = memmem(text.data(), text.size(), marker.data(), marker.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

}  // namespace

std::size_t DumpText::read(std::span<char> buffer) {
  while (passed_ == cleared_) {
    if (!fill()) return 0;
  }
  const std::size_t count =
      buffer_.copy(buffer.data(), std::min(buffer.size(), cleared_ - passed_), passed_);
  passed_ += count;
  return count;
}

bool DumpText::fill() {
  buffer_.erase(0, passed_);
  passed_ = cleared_ = 0;
  const std::size_t held = buffer_.size();
  buffer_.resize(held + kChunk);
  buffer_.resize(held + text_.read({&buffer_[held], kChunk}));
  const bool ended = buffer_.size() == held;

  while (true) {
    const std::string_view marker = place_ == Place::kText  ? kStart
                                    : place_ == Place::kLog ? kEnd
                                                            : "\n";
    const std::string_view rest = std::string_view(buffer_).substr(cleared_);
    const std::size_t found = find(rest, marker);
    // The end of what has been read may be the start of a marker.
    const std::size_t unsure = ended ? 0 : std::min(rest.size(), marker.size() - 1);
    const std::size_t length = std::min(found, rest.size() - unsure);
    if (place_ != Place::kText) {
      std::replace_if(
          &buffer_[cleared_], &buffer_[cleared_] + length, [](char c) { return c != '\n'; }, ' ');
    }
    cleared_ += length;
    if (found == std::string_view::npos) return !ended || cleared_ != 0;
    had_logs_ = true;
    place_ = place_ == Place::kText  ? Place::kLog
             : place_ == Place::kLog ? Place::kLastLogLine
                                     : Place::kText;
  }
}

}  // namespace berth::kube
