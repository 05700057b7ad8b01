#include "document/source.h"

#include <unicode/ucnv.h>

#include <array>

#include "base/error.h"

namespace berth {
namespace {

class Utf8Source final : public Source {
 public:
  explicit Utf8Source(Source& bytes) : bytes_(bytes) {
    constexpr std::size_t kLongestMark = 4;
    while (pending_.size() < kLongestMark && !ended_) {
      const std::size_t count = bytes_.read(std::span(input_).subspan(pending_.size()));
      ended_ = count == 0;
      pending_ = {input_.data(), pending_.size() + count};
    }
    UErrorCode status = U_ZERO_ERROR;
    std::int32_t mark = 0;
    if (const char* encoding = ucnv_detectUnicodeSignature(
            pending_.data(), static_cast<std::int32_t>(pending_.size()), &mark, &status)) {
      pending_.remove_prefix(mark);
      from_.adoptInstead(ucnv_open(encoding, &status));
      to_.adoptInstead(ucnv_open("UTF-8", &status));
      ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                          &status);
    }
  }

  std::size_t read(std::span<char> buffer) override {
    if (from_.isValid() != 0) return convert(buffer);
    if (pending_.empty()) return ended_ ? 0 : bytes_.read(buffer);
    const std::size_t count = pending_.copy(buffer.data(), buffer.size());
    pending_.remove_prefix(count);
    return count;
  }

 private:
  std::size_t convert(std::span<char> buffer) {
    char* out = buffer.data();
    do {
      if (pending_.empty() && !ended_) {
        pending_ = {input_.data(), bytes_.read(input_)};
        ended_ = pending_.empty();
      }
      const char* in = pending_.data();
      UErrorCode status = U_ZERO_ERROR;
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, buffer.data() + buffer.size(), &in,
                     in + pending_.size(), pivot_.data(), &pivot_read_, &pivot_written_,
                     pivot_.data() + pivot_.size(), 0, static_cast<UBool>(ended_), &status);
      if (status > U_ZERO_ERROR && status != U_BUFFER_OVERFLOW_ERROR) {
        throw InputError("the text is cut off, or not in the encoding that its first bytes name");
      }
      pending_.remove_prefix(in - pending_.data());
    } while (out == buffer.data() && !ended_);
    return out - buffer.data();
  }

  Source& bytes_;
  std::array<char, 16384> input_{};
  std::string_view pending_;
  bool ended_ = false;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
};

}  // namespace

std::size_t StringSource::read(std::span<char> buffer) {
  const std::size_t count = left_.copy(buffer.data(), buffer.size());
  left_.remove_prefix(count);
  return count;
}

bool Lookahead::starts_with(std::string_view mark) {
  head_.resize(mark.size());
  head_.resize(read_fully(bytes_, head_));
  return head_ == mark;
}

std::size_t Lookahead::read(std::span<char> buffer) {
  if (head_.empty()) return bytes_.read(buffer);
  const std::size_t count = head_.copy(buffer.data(), buffer.size());
  head_.erase(0, count);
  return count;
}

std::size_t HeadKeeper::read(std::span<char> buffer) {
  constexpr std::size_t kEnough = 1 << 16;
  const std::size_t count = text_.read(buffer);
  if (head_.size() < kEnough) head_.append(buffer.data(), count);
  return count;
}

std::size_t read_fully(Source& bytes, std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const std::size_t count = bytes.read(buffer.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::unique_ptr<Source> as_utf8(Source& bytes) { return std::make_unique<Utf8Source>(bytes); }

}  // namespace berth
