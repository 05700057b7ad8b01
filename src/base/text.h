#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

std::string join(std::span<const std::string> parts, std::string_view separator);

// "a, b, c and 4 more", naming at most `most`.
std::string list_some(std::span<const std::string> items, std::size_t most);

// "1 pod", "2 pods".
std::string counted(std::int64_t count, std::string_view noun);

std::vector<std::string_view> split(std::string_view text, std::string_view separator);

std::string_view trim(std::string_view text);

inline bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}
inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return is_among(word, std::span(words));
}

// The whole text as a decimal integer with an optional sign.
std::optional<std::int64_t> parse_integer(std::string_view text);

// A character beyond ASCII that steers a terminal or turns text around: a C1 control, a line or
// paragraph separator, or a bidirectional control.
struct Control {
  char32_t code;
  std::size_t bytes;
};
// nullopt unless the text, in UTF-8, starts with one.
std::optional<Control> leading_control(std::string_view text);

// Control characters become escapes, so that a user's text cannot drive a terminal.
std::string printable(std::string_view text);

}  // namespace berth
