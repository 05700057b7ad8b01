#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace berth {

// Bytes, read once from front to back.
class Source {
 public:
  virtual ~Source() = default;
  // Fills some of the buffer and returns how much: 0 only at the end. Throws InputError.
  virtual std::size_t read(std::span<char> buffer) = 0;
};

class StringSource final : public Source {
 public:
  explicit StringSource(std::string_view text) : left_(text) {}
  std::size_t read(std::span<char> buffer) override;

 private:
  std::string_view left_;
};

// Lets the first bytes of another source be looked at before they are read.
class Lookahead final : public Source {
 public:
  explicit Lookahead(Source& bytes) : bytes_(bytes) {}
  // Only before the first read.
  bool starts_with(std::string_view mark);
  std::size_t read(std::span<char> buffer) override;

 private:
  Source& bytes_;
  std::string head_;
};

// Passes a text on, and keeps its start, by which to tell what a file is that cannot be read.
class HeadKeeper final : public Source {
 public:
  explicit HeadKeeper(Source& text) : text_(text) {}

  std::size_t read(std::span<char> buffer) override;
  const std::string& head() const { return head_; }

 private:
  Source& text_;
  std::string head_;
};

// Reads until the buffer is full or the source ends, and returns how much there was.
std::size_t read_fully(Source& bytes, std::span<char> buffer);

// The bytes as UTF-8, whichever Unicode encoding their byte order mark announces.
std::unique_ptr<Source> as_utf8(Source& bytes);

}  // namespace berth
