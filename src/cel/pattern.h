#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace berth::cel {

// A compiled regular expression. Threads may share it.
class Pattern {
 public:
  explicit Pattern(std::string_view source);
  ~Pattern();

  // Empty if the pattern can be used.
  const std::string& fault() const { return fault_; }
  // Its instructions. A search takes at most about so many for each byte.
  std::uint64_t size() const;
  // Whether a search in this text is sure to find what Go's regexp would.
  bool agrees_with_go_on(std::string_view text) const;
  // The first match that starts at the offset or later, as a part of the text.
  std::optional<std::string_view> search(std::string_view text, std::size_t offset) const;

 private:
  std::unique_ptr<const re2::RE2> compiled_;
  std::string fault_;
};

}  // namespace berth::cel
