#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

enum class Tone : std::uint8_t { kPlain, kStrong, kFaint, kGood, kWarning, kBad };

struct Cell {
  // Implicit, so that a row reads as a list of its texts.
  // NOLINTBEGIN(google-explicit-constructor)
  Cell(std::string content, Tone emphasis = Tone::kPlain)
      : text(std::move(content)), tone(emphasis) {}
  Cell(const char* content, Tone emphasis = Tone::kPlain) : text(content), tone(emphasis) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  Tone tone;
};

struct Table {
  // A heading that starts with '>' marks a column of numbers, which is aligned to the right.
  std::vector<std::string> headings;
  std::vector<std::vector<Cell>> rows;

  void add(std::vector<Cell> row) { rows.push_back(std::move(row)); }

  // No cell can become a spreadsheet formula.
  std::string csv() const;
};

// Text for a person to read, 100 columns wide. Control characters in what it is given are escaped.
class Page {
 public:
  static constexpr std::size_t kWidth = 100;

  explicit Page(bool on_terminal = false) : on_terminal_(on_terminal) {}

  // Whether colour and bars are in place.
  bool on_terminal() const { return on_terminal_; }

  // Wrapped at spaces. Later lines are indented by `hanging` more.
  void paragraph(std::string_view text, Tone tone = Tone::kPlain, std::size_t indent = 0,
                 std::size_t hanging = 0);
  // A blank line, unless there is one already.
  void gap();
  // A gap, then a strong line.
  void heading(std::string_view text);
  // The last column is wrapped where that keeps the table within the page.
  void table(const Table& table, std::size_t indent = 0);

  const std::string& text() const { return text_; }

 private:
  void append(std::string_view safe, Tone tone);
  void append_wrapped(std::string_view safe, Tone tone, std::size_t column, std::size_t margin);

  bool on_terminal_;
  std::string text_;
};

}  // namespace berth
