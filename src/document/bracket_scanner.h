#pragma once

#include <cstddef>
#include <string_view>

namespace berth {

// Finds the end of a JSON object or array that arrives in pieces, without validating it.
class BracketScanner {
 public:
  static constexpr std::size_t kNotYet = std::string_view::npos;

  // Returns how many bytes of the piece complete the value, or kNotYet. The first piece must start
  // with the opening bracket.
  std::size_t feed(std::string_view piece);
  // The same, a byte at a time.
  std::size_t feed_plainly(std::string_view piece);

  std::size_t newlines() const { return newlines_; }

 private:
  std::size_t depth_ = 0;
  std::size_t newlines_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace berth
