#pragma once

#include <fmt/core.h>

#include <set>
#include <string>

namespace berth::nova {

// Where a check writes the values that it compared. While scheduling nobody reads them, and nothing
// is formatted: a check asks `if (why)` before it works out an argument that costs anything.
class Remarks {
 public:
  Remarks() = default;
  explicit Remarks(std::string& text) : text_(&text) {}

  explicit operator bool() const { return text_ != nullptr; }

  template <typename... Values>
  void add(fmt::format_string<const Values&...> format, const Values&... values) const {
    if (text_ == nullptr) return;
    if (!text_->empty()) *text_ += "; ";
    *text_ += fmt::format(format, values...);
  }

  // Replaces what has been written with the one reason that counts, and returns false.
  template <typename... Values>
  bool fail(fmt::format_string<const Values&...> format, const Values&... values) const {
    if (text_ != nullptr) *text_ = fmt::format(format, values...);
    return false;
  }

 private:
  std::string* text_ = nullptr;
};

// "a, b", or "none".
std::string listed(const std::set<std::string>& names);

}  // namespace berth::nova
