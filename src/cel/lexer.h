#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace berth::cel {

// Why an expression is refused, and at which byte. It is thrown by the steps of compilation.
struct CompileError {
  std::size_t offset = 0;
  std::string message;
};

struct Token {
  enum class Kind { kWord, kSymbol, kInt, kUint, kDouble, kString, kEnd };

  Kind kind = Kind::kEnd;
  std::size_t offset = 0;
  // As it is written, but a uint without its `u`, and a string as its value.
  std::string text;
};

// The last token is of the kind kEnd.
std::vector<Token> tokenize(std::string_view source);

}  // namespace berth::cel
