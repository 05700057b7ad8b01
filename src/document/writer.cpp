#include "document/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <deque>
#include <future>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "document/value.h"
#include "document/yaml_scalar.h"

namespace berth {
namespace {

constexpr std::size_t kFlushAt = std::size_t{1} << 16;
constexpr std::size_t kExpandedLevels = 2;

// The bytes with which something starts that may need an escape.
constexpr auto kSuspect = [] {
  std::array<bool, 256> suspect{};
  std::fill_n(suspect.begin(), 0x20, true);
  for (const unsigned char c : std::string_view("\"\\\x7f\xc2\xd8\xe2\xef")) suspect[c] = true;
  return suspect;
}();

bool needs_escape(char c) { return kSuspect[static_cast<unsigned char>(c)]; }

// Returns false if the text may need an escape, and the copy is then of no use.
bool copy_quoted(std::string_view text, char* out) {
  bool is_suspect = false;
  *out++ = '"';
  for (const char c : text) is_suspect |= needs_escape(*out++ = c);
  *out = '"';
  return !is_suspect;
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool is_plain_yaml(std::string_view text) {
  const auto harmless = [](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.' || c == '/';
  };
  return !text.empty() && is_letter(text[0]) && std::ranges::all_of(text, harmless) &&
         !plain_scalar_as_json(text);
}

// The slow way to quote a text, for when copy_quoted() has failed.
void append_escaped(std::string& out, std::string_view text) {
  out += '"';
  while (true) {
    const std::size_t clean = std::ranges::find_if(text, needs_escape) - text.begin();
    out.append(text.data(), clean);
    if (clean == text.size()) break;
    const char c = text[clean];
    const std::optional<Control> control = leading_control(text.substr(clean));
    text.remove_prefix(clean + (control ? control->bytes : 1));
    if (c == '"' || c == '\\') {
      out += {'\\', c};
    } else if (c == '\n') {
      out += "\\n";
    } else if ((c & 0x80) == 0) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else if (control) {
      out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(control->code));
    } else if (c == '\xef' && (text.starts_with("\xbf\xbe") || text.starts_with("\xbf\xbf"))) {
      out += text[1] == '\xbe' ? "\\ufffe" : "\\uffff";  // YAML forbids these two.
      text.remove_prefix(2);
    } else {
      out += c;
    }
  }
  out += '"';
}

}  // namespace

void append_quoted(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  out.resize(start + text.size() + 2);
  if (copy_quoted(text, &out[start])) return;
  out.resize(start);
  append_escaped(out, text);
}

void write_all(std::FILE* file, std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file) != text.size() || std::fflush(file) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

inline char* Writer::room_for(std::size_t bytes) {
  if (buffer_.size() - used_ < bytes) buffer_.resize(std::max(used_ + bytes, 2 * used_));
  return buffer_.data() + used_;
}

inline void Writer::put(char byte) {
  *room_for(1) = byte;
  ++used_;
}

inline void Writer::put(std::string_view bytes) {
  used_ += bytes.copy(room_for(bytes.size()), bytes.size());
}

void Writer::new_line(std::size_t indent) {
  put('\n');
  for (std::size_t i = 0; i < indent; ++i) put("  ");
}

inline void Writer::flush_if_full() {
  if (used_ > kFlushAt && file_ != nullptr) {
    write_all(file_, {buffer_.data(), std::exchange(used_, 0)});
  }
}

void Writer::start_entry() {
  flush_if_full();
  const std::size_t depth = levels_.size();
  const bool first = std::exchange(levels_.back().empty, false);
  if (syntax_ != Syntax::kYaml) {
    if (!first) put(',');
    if (syntax_ == Syntax::kJson && depth <= kExpandedLevels) new_line(depth);
  } else if (first && depth > 1 && levels_[depth - 2].is_array) {
    put(' ');  // It shares the line of its parent's dash.
  } else if (!first || depth > 1) {
    new_line(depth - 1);
  }
}

void Writer::start_value() {
  if (levels_.empty() || !levels_.back().is_array) return;
  start_entry();
  if (syntax_ == Syntax::kYaml) put('-');
}

void Writer::start_scalar() {
  start_value();
  if (syntax_ == Syntax::kYaml && !levels_.empty()) put(' ');
}

void Writer::append_text(std::string_view text) {
  if (syntax_ == Syntax::kYaml && is_plain_yaml(text)) return put(text);
  if (copy_quoted(text, room_for(text.size() + 2))) {
    used_ += text.size() + 2;
    return;
  }
  std::string escaped;
  append_escaped(escaped, text);
  put(escaped);
}

Writer& Writer::open(char bracket) {
  start_value();
  if (syntax_ != Syntax::kYaml) put(bracket);
  levels_.push_back({.is_array = bracket == '['});
  return *this;
}

Writer& Writer::close(char bracket) {
  const Level closed = levels_.back();
  levels_.pop_back();
  if (syntax_ != Syntax::kYaml) {
    if (syntax_ == Syntax::kJson && !closed.empty && levels_.size() < kExpandedLevels) {
      new_line(levels_.size());
    }
    put(bracket);
  } else if (closed.empty) {
    put(levels_.empty() ? "" : " ");
    put(closed.is_array ? "[]" : "{}");
  }
  return *this;
}

Writer& Writer::key(std::string_view name) {
  start_entry();
  append_text(name);
  put(':');
  return *this;
}

Writer& Writer::literal(std::string_view text) {
  start_scalar();
  put(text);
  return *this;
}

Writer& Writer::integer(std::int64_t number) {
  std::array<char, 24> digits{};
  return literal({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

Writer& Writer::value(std::string_view text) {
  start_scalar();
  append_text(text);
  return *this;
}

Writer& Writer::value(double number) {
  if (!std::isfinite(number)) return null();
  std::string text = fmt::format("{}", number);
  if (text.find_first_of(".e") == text.npos) text += ".0";
  return literal(text);
}

Writer& Writer::value(const Value& parsed) {
  switch (parsed.type()) {
    case Value::Type::kNull: return null();
    case Value::Type::kBoolean: return value(parsed.boolean());
    case Value::Type::kInteger: return value(parsed.integer());
    case Value::Type::kReal: return value(parsed.real());
    case Value::Type::kString: return value(parsed.string());
    case Value::Type::kArray:
      begin_array();
      for (const Value item : parsed.items()) value(item);
      return end_array();
    case Value::Type::kObject: break;
  }
  return object([&] {
    for (const auto& [name, content] : parsed.members()) field(name, content);
  });
}

Writer& Writer::array_in_parts(std::string_view name, std::size_t count, const WritePart& write,
                               std::size_t part_size) {
  constexpr std::size_t kMostAtOnce = 3;
  key(name).begin_array();
  // The first part needs no thread, and the others then find the array begun.
  std::size_t first = std::min(count, part_size);
  write(*this, 0, first);
  const auto write_part = [&write, syntax = syntax_, levels = levels_](std::size_t from,
                                                                       std::size_t end) {
    Writer part(syntax);
    part.levels_ = levels;
    write(part, from, end);
    return part.take();
  };
  for (std::deque<std::future<std::string>> parts; first < count || !parts.empty();) {
    for (; first < count && parts.size() < kMostAtOnce; first += part_size) {
      parts.push_back(std::async(std::launch::async | std::launch::deferred, write_part, first,
                                 std::min(count, first + part_size)));
    }
    put(parts.front().get());
    parts.pop_front();
    flush_if_full();
  }
  return end_array();
}

std::string Writer::take() {
  buffer_.resize(std::exchange(used_, 0));
  return std::exchange(buffer_, {});
}

void Writer::finish() {
  put('\n');
  if (file_ != nullptr) write_all(file_, take());
}

}  // namespace berth
