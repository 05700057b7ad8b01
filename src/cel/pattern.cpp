#include "cel/pattern.h"

#include <re2/re2.h>

#include <algorithm>

#include "cel/limits.h"

namespace berth::cel {
namespace {

bool has_escape(std::string_view source, char letter) {
  for (std::size_t i = 0; i + 1 < source.size(); ++i) {
    if (source[i] != '\\') continue;
    if (source[++i] == letter) return true;
  }
  return false;
}

}  // namespace

Pattern::Pattern(std::string_view source) {
  re2::RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(kMostPatternMemory);
  compiled_ = std::make_unique<re2::RE2>(std::string(source), options);
  fault_ = compiled_->error();
  // RE2 has this for any byte, and Go does not.
  if (has_escape(source, 'C')) fault_ = "invalid escape sequence: \\C";
}

Pattern::~Pattern() = default;

std::uint64_t Pattern::size() const { return std::max(compiled_->ProgramSize(), 1); }

bool Pattern::agrees_with_go_on(std::string_view text) const {
  // RE2 also finds \B between the bytes of one character.
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  return std::ranges::all_of(text, is_ascii) || !has_escape(compiled_->pattern(), 'B');
}

std::optional<std::string_view> Pattern::search(std::string_view text, std::size_t offset) const {
  re2::StringPiece match;
  if (!compiled_->Match({text.data(), text.size()}, offset, text.size(), re2::RE2::UNANCHORED,
                        &match, 1)) {
    return std::nullopt;
  }
  return std::string_view(match.data(), match.size());
}

}  // namespace berth::cel
