#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace berth {

// A parsed document in the flat form that simdjson describes in doc/tape.md. Each word has a tag in
// its top byte. Decoders take millions of these steps, so they are inline.
struct Tape {
  static constexpr int kTagShift = 56;

  char tag(std::uint32_t at) const { return static_cast<char>(words[at] >> kTagShift); }
  static bool is_number(char tag) { return tag == 'l' || tag == 'u' || tag == 'd'; }

  // Where the next element starts. A number has its bits in a word of their own.
  std::uint32_t after(std::uint32_t at) const {
    if (tag(at) == '"') return at + 1;
    if (tag(at) == '{' || tag(at) == '[') return static_cast<std::uint32_t>(words[at]);
    return at + (is_number(tag(at)) ? 2 : 1);
  }

  // Of a string. The strings lie in a row, each behind its length.
  const char* record(std::uint32_t at) const {
    return strings + (words[at] & ((std::uint64_t{1} << kTagShift) - 1));
  }
  std::string_view text(std::uint32_t at) const {
    std::uint32_t length = 0;
    std::memcpy(&length, record(at), sizeof length);
    return {record(at) + sizeof length, length};
  }

  const std::uint64_t* words = nullptr;
  const char* strings = nullptr;
};

}  // namespace berth
