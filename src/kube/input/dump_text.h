#pragma once

#include <cstdint>
#include <string>

#include "document/source.h"

namespace berth::kube {

// A file's text without the container logs that `kubectl cluster-info dump` puts between its lists.
// Their line breaks stay, so that line numbers hold.
class DumpText final : public Source {
 public:
  explicit DumpText(Source& text) : text_(text) {}

  std::size_t read(std::span<char> buffer) override;

  bool had_logs() const { return had_logs_; }

 private:
  // Returns false at the end.
  bool fill();

  Source& text_;
  // What has been read, how much of it is passed on, and how much more may be.
  std::string buffer_;
  std::size_t passed_ = 0;
  std::size_t cleared_ = 0;
  enum class Place : std::uint8_t { kText, kLog, kLastLogLine } place_ = Place::kText;
  bool had_logs_ = false;
};

}  // namespace berth::kube
