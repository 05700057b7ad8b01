#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "base/interned.h"

namespace berth {

// An interned string: a label key, a namespace, a node's name. Ordered by its text.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(std::string_view text);

  const std::string& str() const { return *text_; }
  bool empty() const { return text_.empty(); }

  BERTH_VALUE(Symbol, text_)
  bool operator==(std::string_view text) const { return str() == text; }
  std::strong_ordering operator<=>(const Symbol& other) const {
    return *this == other ? std::strong_ordering::equal : str() <=> other.str();
  }

 private:
  Interned<std::string> text_;
};

}  // namespace berth
