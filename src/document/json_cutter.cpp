#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "document/bracket_scanner.h"
#include "document/cutting.h"

namespace berth {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kSpace = " \t\r\n";

// Holds only the value being cut, so memory follows the largest item and not the file. As a Source
// it gives what it has not consumed.
class JsonCutter final : public Source {
 public:
  JsonCutter(Source& text, bool split_lists, PieceSink& sink)
      : text_(text), split_lists_(split_lists), sink_(sink) {}

  void run() {
    while (reach_json()) {
      if (!split_lists_) {
        add_value(PieceKind::kDocument);
      } else if (unread().front() == '[') {
        sink_.add(PieceKind::kListStart, "{}", line_, false);
        cut_items();
        sink_.add(PieceKind::kListEnd, "{}", line_, false);
      } else {
        cut_object();
      }
    }
    if (unread().empty()) return;
    if (split_lists_) return cut_yaml_in_slices(*this, line_, sink_);
    cut_yaml(*this, {line_}, /*split_lists=*/false, sink_);
  }

  std::size_t read(std::span<char> buffer) override {
    if (unread().empty()) return ended_ ? 0 : text_.read(buffer);
    const std::size_t count = unread().copy(buffer.data(), buffer.size());
    begin_ += count;
    return count;
  }

 private:
  std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }

  bool refill() {
    if (ended_) return false;
    if (end_ == buffer_.size()) {
      std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
      end_ -= std::exchange(begin_, 0);
      if (end_ > kMaxPieceBytes) too_large();
      if (end_ > buffer_.size() / 2) buffer_.resize(2 * buffer_.size());
    }
    const std::size_t count = text_.read(std::span(buffer_).subspan(end_));
    end_ += count;
    ended_ = count == 0;
    return !ended_;
  }

  [[noreturn]] void too_large() const {
    throw LineError(line_, fmt::format("the object that starts here is larger than the limit of {} "
                                       "MiB",
                                       kMaxPieceBytes >> 20));
  }

  [[noreturn]] void cut_off() const {
    throw LineError(line_,
                    "the file ends inside the JSON that starts here: it was cut off, or a "
                    "quote or bracket is missing");
  }

  // The byte this far ahead, or 0 at the end.
  char ahead(std::size_t offset) {
    while (offset >= unread().size()) {
      if (!refill()) return 0;
    }
    return unread()[offset];
  }

  bool is_ahead(std::size_t offset, std::string_view wanted) {
    return ahead(offset + wanted.size() - 1) != 0 && unread().substr(offset).starts_with(wanted);
  }

  std::size_t past_space(std::size_t offset) {
    while (kSpace.find(ahead(offset)) != kSpace.npos) ++offset;
    return offset;
  }

  std::string_view consume(std::size_t count) {
    const std::string_view taken = unread().substr(0, count);
    line_ += std::ranges::count(taken, '\n');
    begin_ += count;
    return taken;
  }

  // Moves to the next document if it is JSON, and not YAML that merely starts with a bracket.
  bool reach_json() {
    std::size_t at = past_space(0);
    while (is_ahead(at, kByteOrderMark) || is_ahead(at, "---")) at = past_space(at + 3);
    const std::size_t brace = ahead(at) == '[' ? past_space(at + 1) : at;
    const char inside = ahead(past_space(brace + 1));
    const bool is_json = (brace != at && ahead(brace) == ']') ||
                         (ahead(brace) == '{' && (inside == '"' || inside == '}'));
    if (is_json || at == unread().size()) consume(at);
    return is_json;
  }

  // The next byte that is no space. Within a document, the end of the file is an error.
  char peek() {
    consume(past_space(0));
    if (unread().empty()) cut_off();
    return unread().front();
  }

  // Valid until the buffer is next looked at.
  std::string_view take_value() {
    const char first = peek();
    if (first != '{' && first != '[') return consume(scalar_length());
    BracketScanner scanner;
    for (std::size_t scanned = 0;;) {
      const std::size_t end = scanner.feed(unread().substr(scanned));
      if (end != BracketScanner::kNotYet) {
        const std::string_view value = unread().substr(0, scanned + end);
        begin_ += value.size();
        line_ += scanner.newlines();
        return value;
      }
      scanned = unread().size();
      if (!refill()) cut_off();
    }
  }

  std::size_t scalar_length() {
    std::size_t length = 0;
    if (ahead(0) == '"') {
      for (length = 1; ahead(length) != '"'; length += ahead(length) == '\\' ? 2 : 1) {
        if (length >= unread().size()) cut_off();
      }
      return length + 1;
    }
    while (std::strchr(",]} \t\r\n", ahead(length)) == nullptr) ++length;
    if (length == 0) expected("a value");
    return length;
  }

  [[noreturn]] void expected(std::string_view what) const {
    throw LineError(line_, fmt::format("not valid JSON: expected {}", what));
  }

  // Consumes the comma between two entries, or else the closing bracket.
  bool has_more(char closing) {
    const char next = peek();
    if (next != ',' && next != closing) expected(fmt::format("',' or '{}'", closing));
    consume(1);
    return next == ',';
  }

  // Consumes the opening bracket, and the closing one too if it follows at once.
  bool has_entries(char closing) {
    consume(1);
    if (peek() != closing) return true;
    consume(1);
    return false;
  }

  void add_value(PieceKind kind) {
    peek();
    const std::size_t line = line_;
    sink_.add(kind, take_value(), line, true);
  }

  void cut_items() {
    for (bool more = has_entries(']'); more; more = has_more(']')) add_value(PieceKind::kItem);
  }

  void cut_object() {
    const std::size_t first_line = line_;
    std::size_t copied_line = line_;
    std::string fields = "{";
    // Each field stays on its line, so that a fault in it is reported there.
    const auto copy_value = [&] {
      peek();
      fields.append(line_ - copied_line, '\n').append(take_value());
      copied_line = line_;
      if (fields.size() > kMaxPieceBytes) too_large();
    };
    bool is_list = false;
    for (bool more = has_entries('}'); more; more = has_more('}')) {
      if (peek() != '"') expected("a name in double quotes");
      const bool is_items = is_ahead(0, "\"items\"");
      if (fields.size() > 1) fields += ',';
      copy_value();
      if (peek() != ':') expected("':'");
      fields += consume(1);
      if (!is_items || peek() != '[') {
        copy_value();
        continue;
      }
      is_list = true;
      fields += "null";
      sink_.add(PieceKind::kListStart, fields + '}', first_line, true);
      cut_items();
      copied_line = line_;
    }
    sink_.add(is_list ? PieceKind::kListEnd : PieceKind::kDocument, fields + '}', first_line,
              !is_list);
  }

  Source& text_;
  bool split_lists_;
  PieceSink& sink_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 17);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t line_ = 1;
  bool ended_ = false;
};

}  // namespace

void cut_documents(Source& text, bool split_lists, PieceSink& sink) {
  JsonCutter(text, split_lists, sink).run();
}

}  // namespace berth
