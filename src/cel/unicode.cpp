#include "cel/unicode.h"

#include <algorithm>
#include <array>
#include <bit>

namespace berth::cel {
namespace {

bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

constexpr auto kWhiteSpace = std::to_array<std::string_view>(
    {" ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u0085", "\u00A0", "\u1680",
     "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008",
     "\u2009", "\u200A", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"});

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const int ones = std::countl_one(lead);
    const std::string_view sequence = text.substr(0, std::max(ones, 1));
    char32_t code = lead & (0x7F >> ones);
    for (const char byte : sequence.substr(1)) code = code << 6 | (byte & 0x3F);
    if (!is_scalar(code)) return false;
    // Any fault, such as a longer form than is needed, fails to read back.
    std::string again;
    append_utf8(again, code);
    if (again != sequence) return false;
    text.remove_prefix(sequence.size());
  }
  return true;
}

void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<char32_t, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
  int following = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  text += static_cast<char>(kLeads[following] | code >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80 | (code >> (6 * following) & 0x3F));
}

std::int64_t count_code_points(std::string_view text) {
  return std::ranges::count_if(text, starts_code_point);
}

std::size_t offset_of_code_point(std::string_view text, std::int64_t index) {
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    if (starts_code_point(text[offset]) && index-- == 0) return offset;
  }
  return text.size();
}

std::string_view without_outer_space(std::string_view text) {
  for (std::size_t before = std::string_view::npos; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kWhiteSpace) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string quoted_text(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const std::size_t control = kControlCharacters.find(c);
    if (control != std::string_view::npos || c == '"' || c == '\\') quoted += '\\';
    quoted += control == std::string_view::npos ? c : kControlLetters[control];
  }
  return quoted + '"';
}

}  // namespace berth::cel
