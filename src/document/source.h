#pragma once

#include <cstddef>
#include <memory>
#include <span>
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

// The bytes as UTF-8, whichever Unicode encoding their byte order mark announces.
std::unique_ptr<Source> as_utf8(Source& bytes);

}  // namespace berth
