#include "cel/lexer.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "cel/unicode.h"

namespace berth::cel {
namespace {

// A symbol comes before any that it starts with.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"==", "!=", "<=", ">=", "&&", "||", "<", ">", "(", ")", "[", "]",
     "{",  "}",  ".",  ",",  "?",  ":",  "!", "+", "-", "*", "/", "%"});

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
bool is_hex_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}
bool is_quote(char c) { return c == '"' || c == '\''; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  Token next() {
    skip_space();
    start_ = at_;
    if (at_ == source_.size()) return token(Token::Kind::kEnd);
    if (is_quote(peek())) return string(false);
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (is_word_character(peek())) return word();
    for (const std::string_view symbol : kSymbols) {
      if (accept(symbol)) return token(Token::Kind::kSymbol);
    }
    if (peek() == '`') fail("a name in backquotes is not supported");
    const std::string_view rest = source_.substr(at_);
    fail(fmt::format("unexpected character {}",
                     quoted_text(rest.substr(0, offset_of_code_point(rest, 1)))));
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }

  bool accept(std::string_view text) {
    if (!source_.substr(at_).starts_with(text)) return false;
    at_ += text.size();
    return true;
  }

  void skip(bool (*belongs)(char)) {
    while (belongs(peek())) ++at_;
  }

  Token token(Token::Kind kind) const {
    return {kind, start_, std::string(source_.substr(start_, at_ - start_))};
  }

  [[noreturn]] void fail(std::string message) const {
    throw CompileError{start_, std::move(message)};
  }

  void skip_space() {
    for (;;) {
      skip([](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f'; });
      if (!accept("//")) return;
      at_ = std::min(source_.find('\n', at_), source_.size());
    }
  }

  Token word() {
    skip(is_word_character);
    Token found = token(Token::Kind::kWord);
    if (!is_quote(peek())) return found;
    if (found.text == "r" || found.text == "R") return string(true);
    if (found.text == "b" || found.text == "B") fail("a bytes literal is not supported");
    return found;
  }

  Token number() {
    if (peek() == '0' && peek(1) == 'x' && is_hex_digit(peek(2))) {
      at_ += 2;
      skip(is_hex_digit);
      return whole_number();
    }
    skip(is_digit);
    const std::size_t end_of_whole = at_;
    if (peek() == '.' && is_digit(peek(1))) {
      ++at_;
      skip(is_digit);
    }
    const std::size_t before_exponent = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(before_exponent))) {
      at_ += before_exponent;
      skip(is_digit);
    }
    return at_ == end_of_whole ? whole_number() : token(Token::Kind::kDouble);
  }

  Token whole_number() {
    Token found = token(Token::Kind::kInt);
    if (accept("u") || accept("U")) found.kind = Token::Kind::kUint;
    return found;
  }

  Token string(bool is_raw) {
    const std::string triple(3, peek());
    const bool is_triple = accept(triple);
    const std::string quote = is_triple ? triple : std::string(1, source_[at_++]);
    std::string value;
    while (!accept(quote)) {
      if (at_ == source_.size() || (!is_triple && (peek() == '\n' || peek() == '\r'))) {
        fail("a string has no closing quote");
      }
      if (accept("\r\n") || accept("\r")) {
        value += '\n';
      } else if (!is_raw && accept("\\")) {
        append_utf8(value, escape());
      } else {
        value += source_[at_++];
      }
    }
    return {Token::Kind::kString, start_, std::move(value)};
  }

  // The character that follows a backslash.
  char32_t escape() {
    const char letter = peek();
    if (letter >= '0' && letter <= '3') return code_point(3, 8);
    if (accept("x") || accept("X")) return code_point(2, 16);
    if (accept("u")) return code_point(4, 16);
    if (accept("U")) return code_point(8, 16);
    const std::size_t control = kControlLetters.find(letter);
    const bool is_itself = is_quote(letter) || letter == '\\' || letter == '?' || letter == '`';
    if (control == std::string_view::npos && !is_itself) fail("a string has an invalid escape");
    ++at_;
    return static_cast<unsigned char>(is_itself ? letter : kControlCharacters[control]);
  }

  char32_t code_point(std::size_t length, int base) {
    const std::string_view digits = source_.substr(at_, length);
    const char* end = digits.data() + digits.size();
    std::uint32_t code = 0;
    if (digits.size() < length || std::from_chars(digits.data(), end, code, base).ptr != end ||
        !is_scalar(code)) {
      fail("a string has an invalid escape");
    }
    at_ += length;
    return code;
  }

  std::string_view source_;
  // Of the token that is being read.
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  Lexer lexer(source);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Token::Kind::kEnd) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace berth::cel
