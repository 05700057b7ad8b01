#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::cel {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Whether UTF-8 can encode it: no surrogate, and no number beyond the last plane.
constexpr bool is_scalar(char32_t code) {
  return code < 0xD800 || (code > 0xDFFF && code < 0x110000);
}

bool is_utf8(std::string_view text);
void append_utf8(std::string& text, char32_t code);

// These take UTF-8, and stay within any other text.
std::int64_t count_code_points(std::string_view text);
// Where the code point with this index starts, or else the end of the text.
std::size_t offset_of_code_point(std::string_view text, std::int64_t index);
// Without the characters that Unicode calls white space at either end.
std::string_view without_outer_space(std::string_view text);

// As a string literal, in double quotes.
std::string quoted_text(std::string_view text);

// The characters that an escape names by a letter, and those letters.
inline constexpr std::string_view kControlCharacters = "\a\b\f\n\r\t\v";
inline constexpr std::string_view kControlLetters = "abfnrtv";

}  // namespace berth::cel
